#include "solver/plan/passes/transform_tables.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include "solver/model/host/host_fft.hpp"

namespace dapple {
namespace {

using Complex = std::complex<double>;

Complex chirp(std::size_t n, std::size_t length) { return unit_root(n * n % (2 * length), 2 * length); }

class RealTransform {
public:
    RealTransform(const Node& transform, const Decomposition& decomposition, const AxisFft& fft)
        : decomposition_(decomposition),
          fft_(fft),
          code_(OperatorCode::unpack(transform.index)),
          is_forward_(transform.op == Op::forward),
          is_padded_(fft.is_padded(decomposition.grid)),
          length_(decomposition.grid.points.at(fft.axis)) {}

    [[nodiscard]] std::size_t mirror_shift() const { return has_quarter_waves(basis()) ? 1 : 0; }

    /// In complex numbers, and even, so that weights stay aligned.
    [[nodiscard]] std::size_t weights_size() const {
        if (is_padded_) return 2 * length_;
        if (basis() == Basis::periodic && code_.order == 0) return 0;
        const auto& shape = fft_.shape;
        if (fft_.holds_mirrors()) return shape->threads * shape->held_modes();
        return 2 * (!shape ? length_ : shape->threads * (is_forward_ ? shape->held_points() : shape->held_modes()));
    }

    [[nodiscard]] std::size_t factors_size() const {
        return holds_constants(point_basis()) && !is_padded_ ? 0 : length_ + length_ % 2;
    }

    void append_to(std::vector<double>& table) const {
        const auto append = [&](Complex value) { table.insert(table.end(), {value.real(), value.imag()}); };
        for (const std::size_t k : weights_size() == 0 ? std::vector<std::size_t>{} : index_in_each_place()) {
            const std::size_t mirror = (2 * length_ - mirror_shift() - k) % length_;
            append(with_chirp(is_forward_ ? analysis_weight(k) : synthesis_weight(k), k));
            if (fft_.holds_mirrors()) continue;
            append(is_forward_ ? with_chirp(std::conj(analysis_weight(k)), mirror)
                               : with_chirp(std::conj(synthesis_weight(mirror)), k));
        }
        for (std::size_t j = 0; j < factors_size(); ++j) {
            const double sign = 2 * j >= length_ && is_odd_at(point_basis(), 1) ? -1 : 1;
            const Complex factor = sign * unit_root(j * mirror_shift(), 2 * length_);
            append(with_chirp(is_forward_ ? factor : std::conj(factor), j));
        }
    }

private:
    [[nodiscard]] Basis basis() const { return code_.basis(); }

    [[nodiscard]] Basis point_basis() const { return is_forward_ ? basis() : derived(basis(), code_.order); }

    [[nodiscard]] Complex with_chirp(Complex value, std::size_t n) const {
        if (!is_padded_) return value;
        return value * (is_forward_ ? chirp(n, length_) : std::conj(chirp(n, length_)));
    }

    [[nodiscard]] std::vector<std::size_t> index_in_each_place() const {
        if (!fft_.shape || is_padded_) {
            std::vector<std::size_t> indices(length_);
            std::iota(indices.begin(), indices.end(), 0);
            if (!is_padded_ || !is_forward_) return indices;
            for (std::size_t& index : indices) index = decomposition_.mode_in_place(fft_.axis, index);
            return indices;
        }
        if (fft_.holds_mirrors()) return held_coefficient_order(*fft_.shape);
        if (!is_forward_) return held_mode_order(*fft_.shape);
        std::vector<std::size_t> indices = held_point_order(*fft_.shape);
        for (std::size_t& index : indices) index = decomposition_.mode_in_place(fft_.axis, index);
        return indices;
    }

    /// alpha exp(i kappa theta0)
    [[nodiscard]] Complex amplitude(Basis of, std::size_t k) const {
        if (of == Basis::periodic) return {0.5, -0.5};
        const double angle = std::numbers::pi * wave_count(of, length_, k) / static_cast<double>(2 * length_);
        return std::polar(0.5, angle) * (is_odd_at(of, 0) ? Complex(0, -1) : 1);
    }

    /// An odd derivative of a mode that is its own mirror vanishes on the grid.
    [[nodiscard]] Complex derivative(std::size_t k) const {
        const bool is_lone = basis() == Basis::periodic ? 2 * k == length_ : k + mirror_shift() == 0;
        Complex factor = is_lone && code_.order % 2 != 0 ? 0 : 1;
        for (std::size_t i = 0; i < code_.order; ++i)
            factor *= Complex(0, wavenumber(decomposition_.grid, fft_.axis, basis(), k));
        return factor;
    }

    [[nodiscard]] Complex analysis_weight(std::size_t k) const {
        const double norm = basis() == Basis::periodic || k + mirror_shift() == 0 ? 1 : 2;
        return norm / static_cast<double>(length_) * std::conj(amplitude(derived(basis(), code_.order), k)) *
               derivative(k);
    }

    [[nodiscard]] Complex synthesis_weight(std::size_t k) const { return amplitude(basis(), k) * derivative(k); }

    const Decomposition& decomposition_;
    const AxisFft& fft_;
    OperatorCode code_;
    bool is_forward_, is_padded_;
    std::size_t length_;
};

/// The kinds in the FFT plan before that of the transform, which are all of them if it is new.
std::span<const NodeId> kinds_before(const Graph& graph, const AxisFft& fft, NodeId transform) {
    return {fft.real_transform.begin(),
            std::find_if(fft.real_transform.begin(), fft.real_transform.end(), [&](NodeId known) {
                return graph[known].op == graph[transform].op && graph[known].index == graph[transform].index;
            })};
}

std::size_t table_size(const Graph& graph, const Decomposition& decomposition, const AxisFft& fft,
                       std::span<const NodeId> kinds) {
    std::size_t size = 0;
    for (const NodeId kind : kinds) {
        const RealTransform real_transform(graph[kind], decomposition, fft);
        size += real_transform.weights_size() + real_transform.factors_size();
    }
    return size;
}

}  // namespace

void add_real_transform(Planning& planning, AxisFft& fft, NodeId transform) {
    Plan& plan = planning.plan;
    if (kinds_before(plan.graph, fft, transform).size() == fft.real_transform.size())
        fft.real_transform.push_back(transform);
    plan.grow_buffer(fft.transform_tables,
                     table_size(plan.graph, plan.decomposition, fft, fft.real_transform) * 2 * planning.real_size());
}

TransformPlace find_real_transform(const Graph& graph, const Decomposition& decomposition, const AxisFft& fft,
                                   NodeId transform) {
    const RealTransform real_transform(graph[transform], decomposition, fft);
    const std::size_t first = table_size(graph, decomposition, fft, kinds_before(graph, fft, transform));
    return {real_transform.weights_size() == 0 ? -1 : static_cast<int>(first),
            real_transform.factors_size() == 0 ? -1 : static_cast<int>(first + real_transform.weights_size()),
            static_cast<int>(real_transform.mirror_shift())};
}

std::vector<double> transform_tables(const Graph& graph, const Decomposition& decomposition, const AxisFft& fft) {
    std::vector<double> table;
    for (const NodeId kind : fft.real_transform) RealTransform(graph[kind], decomposition, fft).append_to(table);
    return table;
}

std::vector<double> twiddles_and_filter(const Decomposition& decomposition, const AxisFft& fft) {
    const LineShape& shape = fft.shape.value();
    std::vector<double> table = twiddle_table(shape);
    if (!fft.is_padded(decomposition.grid)) return table;
    const std::size_t points = decomposition.grid.points.at(fft.axis);
    ComplexLine filter(shape.length);
    for (std::size_t n = 0; n < points; ++n)
        filter[n] = filter[(shape.length - n) % shape.length] =
            std::conj(chirp(n, points)) / static_cast<double>(shape.length);
    HostFft to_modes(shape.length);
    to_modes(filter);
    for (const std::size_t mode : held_mode_order(shape))
        table.insert(table.end(), {filter[mode].real(), filter[mode].imag()});
    return table;
}

}  // namespace dapple
