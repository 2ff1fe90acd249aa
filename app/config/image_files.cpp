#include "app/config/image_files.hpp"

#include <fmt/format.h>
#include <png.h>
#include <vtkCellData.h>
#include <vtkDataArray.h>
#include <vtkDataArraySelection.h>
#include <vtkImageData.h>
#include <vtkInformation.h>
#include <vtkInformationVector.h>
#include <vtkLogger.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkStreamingDemandDrivenPipeline.h>
#include <vtkStringOutputWindow.h>
#include <vtkXMLImageDataReader.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "app/vtk_turn.hpp"

namespace dapple {
namespace {

/// libpng leaves an error handler by longjmp or by throwing, and unwinds either way.
class PngReader {
public:
    explicit PngReader(const Path& path) : file_(path, std::ios::binary) {
        png_set_read_fn(png, &file_, [](png_structp reader, png_bytep bytes, std::size_t count) {
            auto& file = *static_cast<std::ifstream*>(png_get_io_ptr(reader));
            if (!file.read(reinterpret_cast<char*>(bytes), static_cast<std::streamsize>(count)))
                png_error(reader, "it ends early");
        });
    }
    ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
    PngReader(const PngReader&) = delete;
    PngReader& operator=(const PngReader&) = delete;

    png_structp png = png_create_read_struct(
        PNG_LIBPNG_VER_STRING, nullptr,
        [](png_structp, png_const_charp cause) { throw InputError(fmt::format("is damaged, or not PNG: {}", cause)); },
        [](png_structp, png_const_charp) {});
    png_infop info = png_create_info_struct(png);

private:
    std::ifstream file_;
};

/// Of a pixel in 16-bit RGBA.
double grey_level(png_const_bytep pixel) {
    constexpr double brightest = 65535;
    const auto channel = [&](std::size_t c) { return png_get_uint_16(pixel + 2 * c) / brightest; };
    if (channel(3) != 1)
        throw InputError("has transparent pixels, which have no grey level; flatten it onto a background");
    const double green = channel(1);
    return green + 0.2126 * (channel(0) - green) + 0.0722 * (channel(2) - green);  // Rec. 709 luma
}

/// One array of a .vti file, by boxes that are contiguous in it.
class VtiReader {
public:
    VtiReader(const Path& path, const std::optional<std::string>& array) {
        // VTK only prints its errors, and goes on.
        vtkOutputWindow::SetInstance(messages_);
        vtkLogger::SetStderrVerbosity(vtkLogger::VERBOSITY_OFF);
        reader_->SetFileName(path.c_str());
        reader_->UpdateInformation();
        check();
        reader_->GetOutputInformation(0)->Get(vtkStreamingDemandDrivenPipeline::WHOLE_EXTENT(), extent_.data());
        select(array);
    }

    [[nodiscard]] Index3 points() const {
        Index3 points{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const std::int64_t count = std::int64_t{extent_.at(2 * axis + 1)} - extent_.at(2 * axis) + 1;
            points.at(axis) = static_cast<std::size_t>(std::max<std::int64_t>(count - extra_point(axis), 0));
        }
        return points;
    }

    std::vector<double> read(const Box& box) {
        // VTK 9.1 garbles a part of an array of bits.
        const Box loaded = is_bits_ ? Box{{}, points()} : box;
        vtkDataArray* array = load(loaded);
        if (array == nullptr || array->GetNumberOfComponents() != 1 ||
            static_cast<std::size_t>(array->GetNumberOfTuples()) != volume(loaded.extent)) {
            throw InputError("does not hold one number for each point in that array");
        }
        std::vector<double> values(volume(box.extent));
        auto next = static_cast<vtkIdType>(is_bits_ ? flat_index(box.first, loaded.extent) : 0);
        for (double& value : values) value = array->GetTuple1(next++);
        return values;
    }

private:
    void check() const {
        if (reader_->GetErrorCode() != 0 || messages_->GetOutput().find("ERROR") != std::string::npos)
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
        vtkImageData* image = reader_->GetOutput();
        return is_cell_data_ ? image->GetCellData()->GetArray(name_.c_str())
                             : image->GetPointData()->GetArray(name_.c_str());
    }

    /// No other array is ever read: VTK 9.1 crashes on a part of an array of strings.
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
                if (array.value_or(name) != name) continue;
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
    }

    vtkNew<vtkStringOutputWindow> messages_;
    vtkNew<vtkXMLImageDataReader> reader_;
    std::array<int, 6> extent_{};  ///< The first and the last point along each axis.
    std::string name_;
    bool is_cell_data_ = false, is_bits_ = false;
};

}  // namespace

Samples read_png(const Path& path, std::size_t most_values) {
    PngReader reader(path);
    png_read_info(reader.png, reader.info);
    const std::size_t width = png_get_image_width(reader.png, reader.info),
                      height = png_get_image_height(reader.png, reader.info);
    Samples samples = make_samples({width, height, 1}, most_values);

    // Every kind of PNG becomes 16-bit RGBA, with no gamma applied.
    constexpr std::size_t pixel_bytes = 8;
    png_set_expand_16(reader.png);
    png_set_gray_to_rgb(reader.png);
    png_set_add_alpha(reader.png, 0xFFFF, PNG_FILLER_AFTER);
    const int passes = png_set_interlace_handling(reader.png);
    png_read_update_info(reader.png, reader.info);
    std::vector<png_byte> pixels(width * pixel_bytes);
    for (int pass = 0; pass < passes; ++pass) {
        for (std::size_t row = 0; row < height; ++row) {
            png_read_row(reader.png, pixels.data(), nullptr);
            if (passes > 1 && !PNG_ROW_IN_INTERLACE_PASS(row, pass)) continue;
            const Box box{{0, height - 1 - row, 0}, {width, 1, 1}};
            std::vector<double> levels = samples.read(box);
            for (std::size_t x = 0; x < width; ++x) {
                if (passes == 1 || PNG_COL_IN_INTERLACE_PASS(x, pass)) levels[x] = grey_level(&pixels[x * pixel_bytes]);
            }
            samples.write(box, levels);
        }
    }
    png_read_end(reader.png, nullptr);
    return samples;
}

Samples read_vti(const Path& path, const std::optional<std::string>& array, std::size_t most_values) {
    const auto turn = take_vtk_turn();
    VtiReader reader(path, array);
    Samples samples = make_samples(reader.points(), most_values);
    for (const Box& box : samples.boxes()) samples.write(box, reader.read(box));
    return samples;
}

}  // namespace dapple
