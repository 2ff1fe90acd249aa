#include "solver/codegen/butterfly_code.hpp"

#include <fmt/format.h>

#include "solver/codegen/formula_code.hpp"
#include "solver/plan/fft/butterfly.hpp"
#include "solver/plan/fft/line_shape.hpp"

namespace dapple {

std::string butterfly_statements(std::size_t radix, bool is_shifted) {
    const Butterfly butterfly(radix);
    std::string text;
    const auto twiddle = [&](std::size_t n) {
        if (is_shifted) return fmt::format("w[{}]", n);
        const std::complex<double> root = unit_root(butterfly.twiddles[n].root, radix);
        return fmt::format("(real2)({}, {})", real_literal(root.real()), real_literal(root.imag()));
    };
    for (const auto& [first, stride, factors] : butterfly.transforms) {
        std::string call = fmt::format("dft{}(v + {}, {});\n", factors.size() + 1, first, stride);
        std::size_t place = first;
        for (const auto& [n, quarter_turns] : factors) {
            place += stride;
            for (std::size_t turn = 0; turn < quarter_turns; ++turn)
                text += fmt::format("v[{0}] = times_minus_i(v[{0}]);\n", place);
            if (!is_shifted && butterfly.twiddles[n].root == 0) continue;
            if (factors.size() == 1) {
                const bool ends_in_mean = first == 0 && stride == 1;
                call = fmt::format("{}_dft2(v + {}, {}, {});\n", ends_in_mean ? "careful" : "twiddled", first, stride,
                                   twiddle(n));
            } else {
                text += fmt::format("v[{0}] = times(v[{0}], {1});\n", place, twiddle(n));
            }
        }
        text += call;
    }
    for (std::size_t place = 0; place < radix; ++place)
        text += fmt::format("const Complex m{} = v[{}];\n", butterfly.modes[place], place);
    for (std::size_t mode = 0; mode < radix; ++mode) text += fmt::format("v[{0}] = m{0};\n", mode);
    return text;
}

}  // namespace dapple
