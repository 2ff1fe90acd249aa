// STL, Wavefront's OBJ and Stanford's PLY.
#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <charconv>
#include "workflow/inputs/mesh/triangle_mesh.hpp"

namespace dapple {
namespace {

/// Takes a file from its start, as words or as binary numbers.
class MeshBytes {
public:
    explicit MeshBytes(std::string_view bytes) : rest_(bytes) {}

    [[nodiscard]] bool is_at_end() const { return rest_.empty(); }

    /// Empty at the end.
    std::string_view word() {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
        return take(std::min(rest_.find_first_of(" \t\r\n"), rest_.size()));
    }

    MeshBytes line() { return MeshBytes(take(std::min(rest_.find('\n'), rest_.size() - 1) + 1)); }

    static double number_in(std::string_view text) {
        constexpr std::size_t shown = 30;
        if (text.empty()) throw InputError("is cut short");
        if (text[0] == '+') text.remove_prefix(1);
        double value = 0;
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
        if (error != std::errc{} || end != text.data() + text.size())
            throw InputError(fmt::format("has '{}' where a number should be", text.substr(0, shown)));
        return value;
    }
    double number() { return number_in(word()); }
    Vector3 point() { return {{number(), number(), number()}}; }

    template <class Stored>
    double binary(std::endian order = std::endian::little) {
        std::array<char, sizeof(Stored)> bytes{};
        std::ranges::copy(take(bytes.size()), bytes.begin());
        if (order != std::endian::native) std::ranges::reverse(bytes);
        return static_cast<double>(std::bit_cast<Stored>(bytes));
    }

    std::string_view take(std::size_t count) {
        if (count > rest_.size()) throw InputError("is cut short");
        const std::string_view part = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return part;
    }

private:
    std::string_view rest_;
};

std::int64_t as_mesh_index(double number) {
    if (!(std::abs(number) < 0x1p32) || number != std::floor(number))
        throw InputError(fmt::format("has {} where a count or a point's number should be", number));
    return static_cast<std::int64_t>(number);
}

struct PlyElement {
    struct Property {
        std::string_view count_type, type, name;  ///< The first only of a list.
    };
    std::string_view name;
    std::int64_t count = 0;
    std::vector<Property> properties{};
};

class PlyReader {
public:
    explicit PlyReader(std::string_view bytes) : bytes_(bytes) {
        if (!bytes.starts_with("ply")) throw InputError("is no PLY file");
        while (true) {
            if (bytes_.is_at_end()) throw InputError("is cut short");
            MeshBytes line = bytes_.line();
            const std::string_view key = line.word();
            if (key == "end_header") return;
            if (key == "format") format_ = line.word();
            if (key == "element") elements_.push_back({line.word(), as_mesh_index(line.number())});
            if (key != "property" || elements_.empty()) continue;
            const std::string_view type = line.word();
            elements_.back().properties.push_back(type == "list"
                                                      ? PlyElement::Property{line.word(), line.word(), line.word()}
                                                      : PlyElement::Property{"", type, line.word()});
        }
    }

    TriangleMesh read() {
        TriangleMesh mesh;
        for (const PlyElement& element : elements_) {
            for (std::int64_t i = 0; i < element.count && !element.properties.empty(); ++i) read_item(element, mesh);
        }
        return mesh;
    }

private:
    void read_item(const PlyElement& element, TriangleMesh& mesh) {
        Vector3 point{};
        for (const auto& [count_type, type, name] : element.properties) {
            if (count_type.empty()) {
                const double own = value(type);
                if (name == "x" || name == "y" || name == "z") point.at(static_cast<std::size_t>(name[0] - 'x')) = own;
                continue;
            }
            const bool is_face = element.name == "face" && name.starts_with("vertex_ind");
            std::vector<std::int64_t> corners;
            for (std::int64_t left = as_mesh_index(value(count_type)); left > 0; --left) {
                const double own = value(type);
                if (is_face) corners.push_back(as_mesh_index(own));
            }
            mesh.add_polygon(corners);
        }
        if (element.name == "vertex") mesh.points.push_back(point);
    }

    double value(std::string_view type) {
        if (format_ == "ascii") return bytes_.number();
        const std::endian order = format_ == "binary_big_endian" ? std::endian::big : std::endian::little;
        if (type == "float" || type == "float32") return bytes_.binary<float>(order);
        if (type == "double" || type == "float64") return bytes_.binary<double>(order);
        if (type == "uchar" || type == "uint8") return bytes_.binary<std::uint8_t>(order);
        if (type == "char" || type == "int8") return bytes_.binary<std::int8_t>(order);
        if (type == "ushort" || type == "uint16") return bytes_.binary<std::uint16_t>(order);
        if (type == "short" || type == "int16") return bytes_.binary<std::int16_t>(order);
        if (type == "uint" || type == "uint32") return bytes_.binary<std::uint32_t>(order);
        if (type == "int" || type == "int32") return bytes_.binary<std::int32_t>(order);
        throw InputError("has a property of a type that PLY does not know");
    }

    MeshBytes bytes_;
    std::string_view format_;
    std::vector<PlyElement> elements_;
};

}  // namespace

// A binary file may start with "solid" too, so its size tells.
TriangleMesh parse_stl(std::string_view bytes) {
    constexpr std::size_t title = 80, facet = 50;
    TriangleMesh mesh;
    MeshBytes rest(bytes.substr(std::min(title, bytes.size())));
    const std::size_t count = bytes.size() < title + 4 ? 0 : static_cast<std::size_t>(rest.binary<std::uint32_t>());
    if (bytes.size() == title + 4 + count * facet || MeshBytes(bytes).word() != "solid") {
        for (std::size_t i = 0; i < count; ++i) {
            rest.take(3 * sizeof(float));
            for (std::size_t corner = 0; corner < 3; ++corner)
                mesh.points.push_back({{rest.binary<float>(), rest.binary<float>(), rest.binary<float>()}});
            rest.take(2);
        }
    } else {
        for (MeshBytes text(bytes); !text.is_at_end();) {
            if (MeshBytes line = text.line(); line.word() == "vertex") mesh.points.push_back(line.point());
        }
    }
    for (std::int64_t first = 0; first + 3 <= std::ssize(mesh.points); first += 3)
        mesh.add_polygon({first, first + 1, first + 2});
    return mesh;
}

TriangleMesh parse_obj(std::string_view bytes) {
    TriangleMesh mesh;
    for (MeshBytes text(bytes); !text.is_at_end();) {
        MeshBytes line = text.line();
        const std::string_view key = line.word();
        if (key == "v") mesh.points.push_back(line.point());
        if (key != "f") continue;
        std::vector<std::int64_t> corners;
        for (std::string_view word = line.word(); !word.empty() && word[0] != '#'; word = line.word()) {
            const std::int64_t number = as_mesh_index(MeshBytes::number_in(word.substr(0, word.find('/'))));
            corners.push_back(number < 0 ? std::ssize(mesh.points) + number : number - 1);
        }
        mesh.add_polygon(corners);
    }
    return mesh;
}

TriangleMesh parse_ply(std::string_view bytes) { return PlyReader(bytes).read(); }

}  // namespace dapple
