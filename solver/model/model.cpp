#include "solver/model/model.hpp"

#include <algorithm>

namespace dapple {

// Each side keeps its place in the text, so that a message can point there.
void Model::Species::set_equation(const SourceText& equation) {
    const std::string& text = equation.text;
    std::size_t sign = std::string::npos;
    for (std::size_t i = text.find('='); i != std::string::npos; i = text.find('=', i + 1)) {
        const bool compares =
            (i > 0 && std::string_view("<>!=").find(text[i - 1]) != std::string::npos) || text[i + 1] == '=';
        if (!compares && sign != std::string::npos) equation.refuse_at(i, "an equation has one '='");
        if (!compares) sign = i;
    }
    if (sign == std::string::npos) equation.refuse("expected an equation with one '=', such as 'lap(phi) = -rho'");
    if (text.find_first_not_of(" \n") == sign || text.find_last_not_of(" \n") == sign)
        equation.refuse_at(sign, "an equation needs a formula on each side of its '='");
    rate = equation;
    rate.text.resize(sign);
    std::fill_n(right_side.emplace(equation).text.begin(), sign + 1, ' ');
}

}  // namespace dapple
