#include "solver/plan/passes/transform_tables.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace dapple {
namespace {

using Complex = std::complex<double>;

class RealTransform {
public:
    RealTransform(const Node& transform, const Decomposition& decomposition, const AxisFft& fft)
        : decomposition_(decomposition),
          fft_(fft),
          code_(OperatorCode::unpack(transform.index)),
          is_forward_(transform.op == Op::forward),
          length_(decomposition.grid.points.at(fft.axis)) {}

    [[nodiscard]] std::size_t mirror_shift() const {
        return basis() == Basis::even_odd || basis() == Basis::odd_even ? 1 : 0;
    }

    /// In complex numbers, and even, so that weights stay aligned.
    [[nodiscard]] std::size_t weights_size() const {
        if (basis() == Basis::periodic && code_.order == 0) return 0;
        const auto& shape = fft_.shape;
        return 2 * (!shape ? length_ : shape->threads * (is_forward_ ? shape->held_points() : shape->held_modes()));
    }

    [[nodiscard]] std::size_t factors_size() const {
        return holds_constants(point_basis()) ? 0 : length_ + length_ % 2;
    }

    void append_to(std::vector<double>& table) const {
        const auto append = [&](Complex value) { table.insert(table.end(), {value.real(), value.imag()}); };
        for (const std::size_t k : weights_size() == 0 ? std::vector<std::size_t>{} : index_in_each_place()) {
            append(is_forward_ ? analysis_weight(k) : synthesis_weight(k));
            append(std::conj(is_forward_ ? analysis_weight(k)
                                         : synthesis_weight((2 * length_ - mirror_shift() - k) % length_)));
        }
        for (std::size_t j = 0; j < factors_size(); ++j) {
            const double sign = 2 * j >= length_ && is_odd_at(point_basis(), 1) ? -1 : 1;
            const Complex factor = sign * unit_root(j * mirror_shift(), 2 * length_);
            append(is_forward_ ? factor : std::conj(factor));
        }
    }

private:
    [[nodiscard]] Basis basis() const { return code_.basis(); }
    [[nodiscard]] Basis point_basis() const { return is_forward_ ? basis() : derived(basis(), code_.order); }

    [[nodiscard]] std::vector<std::size_t> index_in_each_place() const {
        if (!fft_.shape) {
            std::vector<std::size_t> indices(length_);
            std::iota(indices.begin(), indices.end(), 0);
            return indices;
        }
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
    bool is_forward_;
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

}  // namespace dapple
