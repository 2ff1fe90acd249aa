#pragma once

#include "solver/coefficients/coefficients.hpp"
#include "solver/runtime/transposer.hpp"

namespace dapple {

/// Launches passes on all subdomains of a context, and moves between subdomains what each pass needs.
class Launcher {
public:
    Launcher(DeviceGroup& devices, const Problem& problem, const Plan& plan);

    LinkReport connect();
    /// Builds, checks and launches all that steps and events use, since a first launch is where drivers finish
    /// compiling and find memory for private arrays. It spoils the state.
    void warm_up(const Coefficients& coefficients);
    /// Checks passes against known answers; see pass_check.hpp. It leaves the state and all declared fields 0.
    void check(const std::vector<PassId>& passes, const Coefficients& coefficients);

    /// It may put the launch off until flush().
    void enqueue(PassId pass, const Span& span);
    void flush() {
        if (transposer_) transposer_->flush();
    }
    /// Launches the planes beside the halos first, and the rest while the halos are filled. The diffusion across them
    /// must be enqueued next, since it may have started by then.
    void enqueue_and_fill_halos(PassId pass, const Span& span);
    /// Something other than a pass has written to the state or to a stored field.
    void note_change() { with_halos_.clear(); }
    void note_change(Field field) {
        std::erase_if(with_halos_, [&](FieldId own) { return own.buffer == plan_.stored && field.holds(own.slot); });
    }

    /// The state and the stored fields.
    void transpose_to_x_lines() {
        if (transposer_) transposer_->transpose_to_x_lines();
    }

private:
    void fill_halos_for(PassId pass, const ProgramArguments& arguments);
    void share_partials(const ReductionPass& pass);
    void launch(PassId pass, const Span& span, std::size_t subdomain, Range pairs);

    /// The pairs of a pass that lie in no plane that a halo takes.
    Range interior(PassId pass, std::size_t subdomain);
    /// Goes on with the diffusion across the halos, up to so many rows of each plane.
    void cross_halos_up_to(std::size_t rows);

    DeviceGroup& devices_;
    const Problem& problem_;
    const Plan& plan_;
    Passes passes_;
    std::optional<Exchange> exchange_;
    std::optional<Transposer> transposer_;
    MessageSchedule halos_, field_halos_;
    std::set<FieldId> with_halos_;   ///< Those whose halos a stencil can read as they are.
    PassId crossing_ = 0;            ///< The diffusion across the halos.
    std::size_t crossed_pairs_ = 0;  ///< Of those that it has launched ahead.
};

}  // namespace dapple
