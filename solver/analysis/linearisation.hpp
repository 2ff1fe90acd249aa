#pragma once

#include <Eigen/Core>
#include <unordered_map>

#include "solver/analysis/kernel_transform.hpp"
#include "solver/formula/evaluator.hpp"

namespace dapple {

/// The whole rates of a problem at a uniform state, and their response to a small wave on it.
///
/// A pointwise operation multiplies the wave by its slope at the state, and an operator by its symbol.
class Linearisation {
public:
    /// Throws InputError, naming the term, if the rates differ from place to place or in time.
    explicit Linearisation(const Problem& problem);

    /// Sets the state that all other methods speak of.
    void move_to(const Eigen::VectorXd& state);

    [[nodiscard]] Eigen::VectorXd rates() const;
    /// Times the machine's epsilon, a bound on the rounding in each rate.
    [[nodiscard]] Eigen::VectorXd rounding() const;

    struct Response {
        Eigen::MatrixXcd matrix;     ///< d(amplitudes)/dt = matrix * amplitudes.
        Eigen::MatrixXd magnitudes;  ///< The same sums, with no cancellation.
    };
    [[nodiscard]] Response response(const Wavevector& k) const;

    /// A term that has no slope at the state, or a flux that a wall would stop, in words.
    std::optional<std::string> find_obstacle();

    [[nodiscard]] bool has_kernels() const { return !kernels_.empty(); }
    /// The share of their magnitudes by which responses may err.
    [[nodiscard]] double accuracy() const;
    /// The least of the products that sum to the response at k = 0, for each entry; infinite where there is none.
    [[nodiscard]] Eigen::MatrixXd slowest_rates() const;
    /// Of the constants in the rates, which hint at the units.
    [[nodiscard]] double largest_constant() const { return largest_constant_; }

private:
    /// A node that holds a species or an operator. Its numbers are positions in values_.
    struct Term {
        NodeId node = 0;
        std::size_t value = 0;
        struct Operand {
            std::size_t term, slope;
        };
        std::vector<Operand> operands;
        std::optional<std::size_t> gap;   ///< Zero where the operation has a corner or a jump.
        std::optional<std::size_t> flux;  ///< What it would carry through a wall.
    };

    void add_term(NodeId id);
    std::size_t watch(NodeId formula);
    NodeId on_uniform_state(NodeId formula);
    [[nodiscard]] std::complex<double> symbol(const Node& node, const Wavevector& k) const;
    /// Whether a change in one term reaches a rate.
    [[nodiscard]] bool matters(std::size_t term) const;
    bool changes_sign_nearby(std::size_t value);

    Problem problem_;  ///< A copy, whose graph grows.
    std::map<NodeId, KernelTransform> kernels_;
    std::vector<Term> terms_;  ///< Operands first.
    std::map<NodeId, std::size_t> term_of_;
    std::vector<std::size_t> rate_terms_;
    std::unordered_map<NodeId, NodeId> uniform_;
    std::vector<NodeId> watched_;
    Evaluator evaluator_;
    Eigen::VectorXd state_;
    std::span<const double> values_;
    double largest_constant_ = 0;
};

}  // namespace dapple
