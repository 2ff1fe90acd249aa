#include "solver/language/types.hpp"

#include <fmt/format.h>

#include <array>

namespace dapple {

std::string Type::name() const {
    if (rank == 0) return is_complex ? "a complex number" : "a real number";
    return fmt::format("a {}{}", is_complex ? "complex " : "", rank == 1 ? "vector" : "tensor");
}

Quantity Quantity::part(bool imaginary, Graph& graph) const {
    if (!type.is_complex && !imaginary) return *this;
    if (!type.is_complex) return {type, Components(components.size(), graph.number(0)), true};
    const auto half = std::ssize(components) / 2;
    const auto first = components.begin() + (imaginary ? half : 0);
    return {{type.rank, false}, {first, first + half}, true};
}

Quantity Quantity::widened_to(Type wider, Graph& graph) const {
    if (type.is_complex || !wider.is_complex) return *this;
    Quantity value{{type.rank, true}, components, true};
    value.components.resize(2 * components.size(), graph.number(0));
    return value;
}

std::vector<std::string> component_names(const std::string& name, Type type, std::size_t dimensions) {
    std::vector<std::string> names;
    const std::size_t size = type.size(dimensions);
    for (std::size_t i = 0; i < (type.is_complex ? 2 : 1) * size; ++i) {
        const std::size_t place = i % size;
        const std::string own = type.rank == 0 ? name
                                : type.rank == 1
                                    ? fmt::format("{}[{}]", name, place + 1)
                                    : fmt::format("{}[{},{}]", name, place / dimensions + 1, place % dimensions + 1);
        names.push_back(type.is_complex ? fmt::format("{}({})", i < size ? "re" : "im", own) : own);
    }
    return names;
}

}  // namespace dapple
