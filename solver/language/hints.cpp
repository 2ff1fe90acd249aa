#include "solver/language/hints.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "solver/language/rules.hpp"
#include "solver/support/text.hpp"

namespace dapple {
namespace {

/// The spellings of NumPy, SymPy, py-pde, MATLAB, Mathematica and Ready, in lower case.
// clang-format off
constexpr auto foreign_functions = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"laplacian", "lap"}, {"laplace", "lap"}, {"del2", "lap"}, {"nabla2", "lap"}, {"delta", "lap"},
    {"gradient", "grad"}, {"nabla", "grad"}, {"divergence", "div"}, {"inner", "dot"},
    {"d_dx", "ddx"}, {"d_dy", "ddy"}, {"d_dz", "ddz"}, {"dx", "ddx"}, {"dy", "ddy"}, {"dz", "ddz"},
    {"derivative", "ddx"}, {"ln", "log"}, {"sgn", "sign"}, {"fabs", "abs"}, {"power", "pow"}, {"fmod", "mod"},
    {"arcsin", "asin"}, {"arccos", "acos"}, {"arctan", "atan"}, {"arctan2", "atan2"},
    {"step", "heaviside"}, {"unitstep", "heaviside"}, {"heavisidetheta", "heaviside"}, {"heav", "heaviside"},
    {"where", "if"}, {"ifelse", "if"}, {"piecewise", "if"}, {"conditional", "if"},
    {"random", "rand"}, {"integrate", "integral"}, {"average", "mean"}, {"conv", "convolve"},
    {"real", "re"}, {"imag", "im"}, {"conjugate", "conj"}, {"angle", "arg"}, {"norm", "abs"}, {"prod", "product"},
    {"eye", "identity"}, {"tr", "trace"},
});
// clang-format on

/// Empty if there is none.
std::string own_function(std::string name) {
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    for (const auto& [foreign, own] : foreign_functions) {
        if (name == foreign) return std::string(own);
    }
    return std::ranges::count(function_names(), name) > 0 ? name : "";
}

/// For u_xx, uxx, laplacian_u, and the like.
std::string hint_for_derivative(const std::string& name, const Scope& scope) {
    for (std::size_t cut = 1; cut < name.size(); ++cut) {
        const std::string left = name.substr(0, cut), right = name.substr(name[cut] == '_' ? cut + 1 : cut);
        const bool is_subscript = name[cut] == '_' || right.size() > 1;
        if (scope.names.contains(left) && is_subscript && !right.empty() &&
            right.find_first_not_of("xyz") == std::string::npos) {
            std::string call = left;
            for (const char axis : right) call = fmt::format("dd{}({})", axis, call);
            return "; the derivative is written " + call;
        }
        if (scope.names.contains(left) && name[cut] == '_' && right == "t")
            return "; a rate is only the right-hand side of its equation";
        if (const std::string function = left == "Δ" ? "lap" : own_function(left);
            !function.empty() && scope.names.contains(right))
            return fmt::format("; write {}({})", function, right);
    }
    return {};
}

/// On paper, a product needs no sign, and pasting flattens a power.
std::string hint_for_product(const std::string& name, const Scope& scope) {
    for (std::size_t cut = 1; cut < name.size(); ++cut) {
        const std::string left = name.substr(0, cut), right = name.substr(cut);
        if (!scope.names.contains(left)) continue;
        if (scope.names.contains(right)) return fmt::format("; a product is written {}*{}", left, right);
        if (right == "2" || right == "3") return fmt::format("; a power is written {}^{}", left, right);
    }
    return {};
}

}  // namespace

std::string hint_for_value(const std::string& name, const Scope& scope) {
    constexpr std::size_t longest = 64;
    if (name.size() > longest) return {};
    if (std::ranges::count(function_names(), name) > 0) return fmt::format("; the function is called as {}(...)", name);
    if (name == "π") return "; write 'pi'";
    if (name == "\u00b5" && scope.names.contains("\u03bc"))
        return "; this is the micro sign, and the Greek 'μ' is declared";
    if (name == "\u03bc" && scope.names.contains("\u00b5"))
        return "; this is the Greek letter, and the micro sign 'µ' is declared";
    for (const auto hint_for : {hint_for_derivative, hint_for_product}) {
        if (std::string hint = hint_for(name, scope); !hint.empty()) return hint;
    }
    if (name == "i") return "; the imaginary unit is 1i, and an index is declared under 'indices'";
    std::vector<std::string> known = scope.known_names();
    known.insert(known.end(), {"x", "y", "z", "t", "pi"});
    const std::string suggestion = suggest_spelling(name, known);
    return name == "e" && suggestion.empty() ? "; the exponential is exp(...)" : suggestion;
}

std::string hint_for_function(const std::string& name) {
    if (name == "gradient_squared") return "; write dot(grad(f), grad(f))";
    if (name == "curl") return "; write it by components, as in ddx(w[2]) - ddy(w[1])";
    if (name == "cross" || name == "det") return "; write it by components, such as w[1] and T[1, 2]";
    if (name.starts_with("d2_d") && name.size() > 4) return fmt::format("; write dd{0}(dd{0}(f))", name[4]);
    const std::string own = own_function(name);
    return own.empty() ? suggest_spelling(name, function_names()) : fmt::format("; did you mean '{}'?", own);
}

}  // namespace dapple
