#pragma once

#include "solver/model/local/stages.hpp"
#include "solver/plan/plan.hpp"

namespace dapple {

/// All that depends on the step and on the parameters' values, as the host computes it. It is apart from the Plan, so
/// that either can change with no new plan, kernel or buffer.
class Coefficients {
public:
    /// Both must outlive it.
    Coefficients(const Problem& problem, const Plan& plan);
    Coefficients(const Coefficients&) = delete;
    Coefficients& operator=(const Coefficients&) = delete;

    /// One value for each of the problem's parameters. For each of the plan's variations there follow as many slopes,
    /// and the distance over which to take differences.
    void set_parameters(std::span<const double> values);
    void set_stiffness(const StiffnessBounds& bounds);
    void set_step(double dt, bool is_noisy = true);

    /// The plan's graph, with the present values of its constants.
    [[nodiscard]] const Graph& values() const { return values_; }
    [[nodiscard]] double dt() const { return values_[plan_.dt].value; }

    /// Under a local method.
    [[nodiscard]] StagePlan stages(bool is_half) const {
        return is_half ? choose_stages_of_half(problem_, bounds_, dt()) : stages_;
    }

    /// The leading_constants that open every table of constants.
    [[nodiscard]] std::vector<double> leading_values() const;
    [[nodiscard]] std::vector<double> stepping_constants() const;

    [[nodiscard]] std::vector<double> halo_basis() const;

    /// The numbers on which the tables depend.
    [[nodiscard]] std::vector<double> arguments_of(const ModeTables& tables) const;
    /// The entries from `first` on of each table over a table_box(), one table after another.
    std::vector<double> tabulate(const ModeTables& tables, const Box& box, std::size_t first, std::size_t entries);

    /// The central difference of what `measure` gives.
    std::vector<double> slopes_along(std::size_t variation, const std::function<std::vector<double>()>& measure);
    /// To each side, for that.
    [[nodiscard]] double distance_along(std::size_t variation) const;

private:
    void update();
    void compute_variables();
    std::vector<double> tabulate_values(const ModeTables& tables, const Box& box, std::size_t first,
                                        std::size_t entries);
    void move_parameters(std::size_t variation, double side);

    const Problem& problem_;
    const Plan& plan_;
    Graph values_;
    std::vector<double> given_;  ///< By set_parameters().
    StiffnessBounds bounds_;
    StagePlan stages_;
    std::optional<Symbols> symbols_;  ///< It keeps the spectra of kernels until a parameter changes.
};

}  // namespace dapple
