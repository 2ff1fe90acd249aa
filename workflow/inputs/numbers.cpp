#include "workflow/inputs/numbers.hpp"

#include <bit>
#include <cstring>

#include "checkpoints/hdf5.hpp"

namespace dapple {

bool NumberType::is_known() const {
    return std::has_single_bit(bytes) && bytes <= 8 && (kind == 'i' || kind == 'u' || (kind == 'f' && bytes > 1));
}

// HDF5 converts between any two types.
std::vector<double> to_doubles(std::span<const std::byte> stored, const NumberType& type) {
    const auto lock = hdf5::lock_library();
    const hdf5::Handle source(H5Tcopy(type.kind == 'f'   ? type.bytes == 8 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE
                                      : type.kind == 'i' ? H5T_STD_I64LE
                                                         : H5T_STD_U64LE));
    if (type.kind == 'f' && type.bytes == 2) {
        hdf5::check(H5Tset_fields(source, 15, 10, 5, 0, 10));
        hdf5::check(H5Tset_ebias(source, 15));
    }
    hdf5::check(H5Tset_size(source, type.bytes));
    if (type.is_big_endian) hdf5::check(H5Tset_order(source, H5T_ORDER_BE));
    std::vector<double> values(stored.size() / type.bytes);
    std::memcpy(values.data(), stored.data(), values.size() * type.bytes);
    hdf5::check(H5Tconvert(source, H5T_NATIVE_DOUBLE, values.size(), values.data(), nullptr, H5P_DEFAULT));
    return values;
}

}  // namespace dapple
