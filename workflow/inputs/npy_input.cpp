#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <regex>

#include "solver/support/text.hpp"
#include "workflow/inputs/file_field.hpp"
#include "workflow/inputs/numbers.hpp"

namespace dapple {
namespace {

struct NpyHeader {
    NumberType type;
    bool is_fortran = false;
    std::vector<std::size_t> shape;  ///< x first.
    std::size_t bytes = 0;
};

/// After the magic and the version come the length of a Python dictionary, and its text.
NpyHeader read_npy_header(const Path& path) {
    constexpr std::size_t longest = 4096, length_at = 8;
    const std::string start = read_start(path, longest);
    if (!start.starts_with("\x93NUMPY") || start.size() < length_at + 4)
        throw InputError("is damaged, or not a NumPy array");
    const NumberType length{'u', start[6] == 1 ? 2U : 4U};
    NpyHeader header;
    header.bytes = length_at + length.bytes +
                   static_cast<std::size_t>(
                       to_doubles(std::as_bytes(std::span(start).subspan(length_at, length.bytes)), length)[0]);
    const std::string text = start.substr(0, header.bytes);

    std::smatch type, order, shape;
    if (!std::regex_search(text, order, std::regex("'fortran_order': *(True|False)")) ||
        !std::regex_search(text, shape, std::regex(R"('shape': *\(([\dL, ]{0,256})\))")))
        throw InputError("is damaged, or not a NumPy array");
    if (std::regex_search(text, type, std::regex(R"('descr': *'([<>|=])([biuf])(\d)')")))
        header.type = {type[2] == 'b' ? 'u' : type.str(2)[0], std::stoul(type[3]), type[1] == '>'};
    if (type.empty() || !header.type.is_known())
        throw InputError("does not hold real numbers; save array.astype(float)");
    header.is_fortran = order[1] == "True";
    const std::regex number(R"(\d+)");
    for (std::sregex_iterator count(shape[1].first, shape[1].second, number), end; count != end; ++count) {
        if (!parse_whole(count->str(), *header.shape.emplace(header.shape.begin())))
            throw InputError("is damaged, or not a NumPy array");
    }
    return header;
}

}  // namespace

FileField read_npy(const Path& path, const FieldRequest& request) {
    const NpyHeader header = read_npy_header(path);
    AxisSelection selection(header.shape, request);
    auto bytes = static_cast<double>(header.type.bytes);
    for (const std::size_t count : header.shape) bytes *= static_cast<double>(count);
    if (static_cast<double>(header.bytes) + bytes > static_cast<double>(std::filesystem::file_size(path)))
        throw InputError("is damaged: it ends early");

    const auto axes = std::ssize(selection.kept);
    if (header.is_fortran) std::reverse(selection.points.begin(), selection.points.begin() + axes);
    FileField field{make_samples(selection.points, request.most_values)};
    field.is_selected = true;
    if (header.is_fortran) std::reverse(field.axes.begin(), field.axes.begin() + axes);
    if (!request.wants_values) return field;

    const bool interleaves =
        selection.component_axis && (*selection.component_axis < selection.kept[0]) != header.is_fortran;
    const std::size_t stride = interleaves ? header.shape[*selection.component_axis] : 1;
    std::ifstream file(path, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(
        header.bytes + (interleaves ? 0 : selection.component * volume(selection.points) * header.type.bytes)));
    for (const Box& box : tile(selection.points, divide_up(8 * HostBudget::cached_points, stride))) {
        std::vector<std::byte> stored(volume(box.extent) * stride * header.type.bytes);
        if (!file.read(reinterpret_cast<char*>(stored.data()), std::ssize(stored)))
            throw InputError("is damaged: it ends early");
        std::vector<double> values = to_doubles(stored, header.type);
        for (std::size_t i = 0; interleaves && i < volume(box.extent); ++i)
            values[i] = values[i * stride + selection.component];
        field.samples.write(box, values);
    }
    return field;
}

}  // namespace dapple
