#include <fmt/format.h>
#include <fmt/ranges.h>
#include <vtkCellData.h>
#include <vtkDataArray.h>
#include <vtkDataArraySelection.h>
#include <vtkImageData.h>
#include <vtkInformation.h>
#include <vtkInformationVector.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkStreamingDemandDrivenPipeline.h>
#include <vtkXMLDataElement.h>
#include <vtkXMLImageDataReader.h>
#include <vtkXMLUtilities.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "workflow/inputs/file_field.hpp"
#include "workflow/inputs/vtk_lock.hpp"
#include "workflow/inputs/vtk_messages.hpp"

namespace dapple {
namespace {

/// The first and the last point along each axis.
using Extent = std::array<int, 6>;

constexpr const char *ghost_array = "vtkGhostType", *valid_array = "vtkValidPointMask";

bool is_mark(std::string_view array) { return array == ghost_array || array == valid_array; }

/// VTK fills what is missing of appended data with zeros, and says nothing.
void check_ending(const Path& path) {
    constexpr std::uintmax_t tail_bytes = 4096;
    std::string tail(std::min(tail_bytes, std::filesystem::file_size(path)), ' ');
    std::ifstream(path, std::ios::binary).seekg(-std::ssize(tail), std::ios::end).read(tail.data(), std::ssize(tail));
    if (tail.find("</VTKFile>") == std::string::npos)
        throw InputError("is damaged, or not VTK image data: it ends early");
}

/// One array of a .vti file, by boxes that are contiguous in it.
class VtiReader {
public:
    VtiReader(const Path& path, const FieldRequest& request) : request_(request) {
        check_ending(path);
        reader_->SetFileName(path.c_str());
        reader_->UpdateInformation();
        check();
        reader_->GetOutputInformation(0)->Get(vtkStreamingDemandDrivenPipeline::WHOLE_EXTENT(), extent_.data());
        select(request.name);
    }

    [[nodiscard]] const Extent& extent() const { return extent_; }

    [[nodiscard]] Index3 points_in(const Extent& extent) const {
        Index3 points{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const std::int64_t count = std::int64_t{extent.at(2 * axis + 1)} - extent.at(2 * axis) + 1;
            points.at(axis) = static_cast<std::size_t>(std::max<std::int64_t>(count - extra_point(axis), 0));
        }
        return points;
    }

    /// An empty field for an extent that holds this file's, with this file's geometry.
    FileField field_for(const Extent& whole) {
        vtkInformation* information = reader_->GetOutputInformation(0);
        const double *origin = information->Get(vtkDataObject::ORIGIN()),
                     *spacing = information->Get(vtkDataObject::SPACING());
        const double* direction = information->Get(vtkDataObject::DIRECTION());
        FileField field{make_samples(points_in(whole), request_.most_values)};
        for (std::size_t axis = 0; axis < 3 && origin != nullptr && spacing != nullptr; ++axis) {
            const std::size_t count = field.samples.points().at(axis);
            const auto cosine = [&](std::size_t along) {
                return direction != nullptr ? direction[3 * along + axis] : along == axis ? 1 : 0;
            };
            const std::size_t along =
                std::ranges::max(Index3{0, 1, 2}, {}, [&](std::size_t a) { return std::abs(cosine(a)); });
            if (count > 1 && std::abs(std::abs(cosine(along)) - 1) > 1e-9)
                throw InputError(
                    "has a Direction that is oblique to the axes; resample it onto them, as ParaView's Resample To "
                    "Image does");
            FileAxis& own = field.axes.at(axis) = {along};
            for (std::size_t j = 0; j < count; ++j) {
                const double index = whole.at(2 * axis) + static_cast<double>(j) + extra_point(axis) / 2.0;
                own.coordinates.push_back(origin[along] + std::round(cosine(along)) * spacing[axis] * index);
            }
        }
        return field;
    }

    /// The samples of a piece must be NaN where no other piece has been read.
    void read_into(Samples& samples, const Extent& whole, bool is_piece) {
        for (const Box& box : tile(points_in(extent_), samples.budget().box_points)) {
            Box target = box;
            for (std::size_t axis = 0; axis < 3; ++axis) {
                const std::int64_t shift = std::int64_t{extent_.at(2 * axis)} - whole.at(2 * axis);
                target.first.at(axis) += static_cast<std::size_t>(shift);
                if (shift < 0 || target.first.at(axis) + target.extent.at(axis) > samples.points().at(axis))
                    throw InputError("is damaged: it lies outside the whole extent");
            }
            samples.write(target,
                          read(box, is_piece ? samples.read(target) : std::vector<double>(volume(box.extent), NAN)));
        }
    }

    /// Throws as reading would, if the request picks none of several components.
    void check_component() { read({{}, {1, 1, 1}}, {NAN}); }

private:
    /// Hidden values, and ghosts of those that another piece owns, leave what is there.
    std::vector<double> read(const Box& box, std::vector<double> values) {
        // VTK 9.1 garbles a part of an array of bits.
        const Box loaded = is_bits_ ? Box{{}, points_in(extent_)} : box;
        vtkDataArray* array = load(loaded);
        if (array == nullptr || static_cast<std::size_t>(array->GetNumberOfTuples()) != volume(loaded.extent))
            throw InputError("does not hold a number for each point in that array");
        const auto component =
            static_cast<int>(pick_component(static_cast<std::size_t>(array->GetNumberOfComponents()), request_));
        vtkImageData* image = reader_->GetOutput();
        vtkDataArray *ghosts = mark_array(ghost_array, *array), *valid = mark_array(valid_array, *array);
        auto next = static_cast<vtkIdType>(is_bits_ ? flat_index(box.first, loaded.extent) : 0);
        for (double& value : values) {
            const vtkIdType id = next++;
            const bool is_visible =
                !has_ghosts_ || (is_cell_data_ ? image->IsCellVisible(id) : image->IsPointVisible(id)) != 0;
            if (!is_visible || (valid != nullptr && valid->GetComponent(id, 0) == 0)) continue;
            static_assert(int{vtkDataSetAttributes::DUPLICATEPOINT} == int{vtkDataSetAttributes::DUPLICATECELL});
            const bool is_ghost = ghosts != nullptr && (static_cast<int>(ghosts->GetComponent(id, 0)) &
                                                        vtkDataSetAttributes::DUPLICATEPOINT) != 0;
            if (!is_ghost || std::isnan(value)) value = array->GetComponent(id, component);
        }
        return values;
    }

    [[nodiscard]] vtkDataSetAttributes* loaded_arrays() const {
        return reader_->GetOutput()->GetAttributes(is_cell_data_ ? vtkDataObject::CELL : vtkDataObject::POINT);
    }

    /// Null if the file has none, or if it is the very array that is read.
    vtkDataArray* mark_array(const char* name, const vtkDataArray& marked) const {
        vtkDataArray* marks = loaded_arrays()->GetArray(name);
        return marks != &marked ? marks : nullptr;
    }

    void check() const {
        if (messages_.hold("Error creating"))
            throw InputError("has a compressor that VTK lacks; save it with zlib, or with none");
        if (reader_->GetErrorCode() != 0 || messages_.hold("ERROR"))
            throw InputError("is damaged, or not VTK image data");
    }

    /// Cells lie between points.
    [[nodiscard]] int extra_point(std::size_t axis) const {
        return is_cell_data_ && extent_.at(2 * axis + 1) > extent_.at(2 * axis) ? 1 : 0;
    }

    vtkDataArray* load(const Box& box) {
        std::array<int, 6> wanted{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            wanted.at(2 * axis) = extent_.at(2 * axis) + static_cast<int>(box.first.at(axis));
            wanted.at(2 * axis + 1) =
                wanted.at(2 * axis) + static_cast<int>(box.extent.at(axis)) - 1 + extra_point(axis);
        }
        reader_->vtkAlgorithm::UpdateExtent(wanted.data());
        check();
        return loaded_arrays()->GetArray(name_.c_str());
    }

    /// No other array is ever read, but those that hide values: VTK 9.1 crashes on a part of an array of strings.
    void select(const std::optional<std::string>& array) {
        std::vector<std::string> names;
        std::set<std::pair<std::string, bool>> matches;
        for (const bool of_cells : {false, true}) {
            vtkInformationVector* arrays = reader_->GetOutputInformation(0)->Get(
                of_cells ? vtkDataObject::CELL_DATA_VECTOR() : vtkDataObject::POINT_DATA_VECTOR());
            for (int i = 0; arrays != nullptr && i < arrays->GetNumberOfInformationObjects(); ++i) {
                const char* name = arrays->GetInformationObject(i)->Get(vtkDataObject::FIELD_NAME());
                const int type = arrays->GetInformationObject(i)->Get(vtkDataObject::FIELD_ARRAY_TYPE());
                if (name == nullptr || type == VTK_STRING) continue;
                names.emplace_back(name);
                if (array ? *array != name : is_mark(name)) continue;
                matches.emplace(name, of_cells);
                is_bits_ = type == VTK_BIT;
            }
        }
        if (matches.size() != 1)
            throw InputError(fmt::format("needs 'array' to name one of: {}", fmt::join(names, ", ")));
        std::tie(name_, is_cell_data_) = *matches.begin();
        reader_->GetPointDataArraySelection()->DisableAllArrays();
        reader_->GetCellDataArraySelection()->DisableAllArrays();
        (is_cell_data_ ? reader_->GetCellDataArraySelection() : reader_->GetPointDataArraySelection())
            ->EnableArray(name_.c_str());
        if (is_mark(name_)) return;
        has_ghosts_ = std::ranges::count(names, ghost_array) > 0;
        for (vtkDataArraySelection* selection :
             {reader_->GetPointDataArraySelection(), reader_->GetCellDataArraySelection()}) {
            for (const char* name : {ghost_array, valid_array}) selection->EnableArray(name);
        }
    }

    const FieldRequest& request_;
    VtkMessages messages_;
    vtkNew<vtkXMLImageDataReader> reader_;
    Extent extent_{};
    std::string name_;
    bool is_cell_data_ = false, is_bits_ = false, has_ghosts_ = false;
};

}  // namespace

FileField read_vti(const Path& path, const FieldRequest& request) {
    const auto lock = lock_vtk();
    VtiReader reader(path, request);
    FileField field = reader.field_for(reader.extent());
    request.wants_values ? reader.read_into(field.samples, reader.extent(), false) : reader.check_component();
    return field;
}

// Piece by piece, so that each is checked as a file of its own is.
FileField read_pvti(const Path& path, const FieldRequest& request) {
    const auto lock = lock_vtk();
    const VtkMessages messages;
    check_ending(path);
    const auto root = vtk::TakeSmartPointer(vtkXMLUtilities::ReadElementFromFile(path.c_str()));
    vtkXMLDataElement* image = root ? root->FindNestedElementWithName("PImageData") : nullptr;
    Extent whole{};
    const bool has_extent = image != nullptr && image->GetVectorAttribute("WholeExtent", 6, whole.data()) == 6;
    std::optional<FileField> field;
    for (int i = 0; has_extent && i < image->GetNumberOfNestedElements(); ++i) {
        const char* source = image->GetNestedElement(i)->GetAttribute("Source");
        if (source == nullptr) continue;
        const Path piece = path.parent_path() / source;
        read_start(piece, 1);
        try {
            VtiReader reader(piece, request);
            if (!field) {
                field = reader.field_for(whole);
                if (!request.wants_values) {
                    reader.check_component();
                    break;
                }
                for (const Box& box : field->samples.boxes())
                    field->samples.write(box, std::vector<double>(volume(box.extent), NAN));
            }
            reader.read_into(field->samples, whole, true);
        } catch (const UnpickedComponent&) {
            throw;
        } catch (const InputError& error) {
            throw InputError(fmt::format("has the piece {}, which {}", source, error.what()));
        }
    }
    if (!field) throw InputError("is damaged, or not VTK image data in pieces");
    return std::move(*field);
}

}  // namespace dapple
