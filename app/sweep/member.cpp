#include "app/sweep/member.hpp"

#include <fmt/format.h>

#include "app/config/overrides.hpp"
#include "app/console.hpp"
#include "app/run/later_output.hpp"
#include "solver/hash.hpp"

namespace dapple {
namespace {

/// Keeps a divergence, which the same configuration would only meet again.
constexpr std::string_view divergence_file = "diverged.txt";
constexpr std::size_t longest_message = 1 << 16;

Standing resting_at(Step step, bool is_finished, const Problem& problem) {
    return {is_finished ? Standing::Status::finished : Standing::Status::stopped, "", step,
            names_of(problem.diagnostics)};
}

}  // namespace

Value Sweep::document_of(std::size_t member) const {
    Value own = document;
    apply_overrides(own, members.settings(member), "--vary");
    set_directory(own, directory_of(member));
    return own;
}

Member::Member(const Sweep& sweep, std::size_t number, bool is_fresh)
    : number_(number), name_(sweep.members.name(number)), directory_(sweep.directory_of(number)) {
    const Subject subject(name_);
    start_ = find_starting_point(sweep.document_of(number), sweep.surroundings, directory_,
                                 is_fresh ? std::nullopt : directory_.find_earlier_run(), sweep.from);
    if (start_.own) standing_ = resting_at(start_.step(), start_.is_finished(), configuration().problem);
    const Path path = directory_.path() / divergence_file;
    if (is_fresh || !standing_.is_open() || !std::filesystem::exists(path)) return;
    const std::string text = read_start(path, longest_message), heading = divergence_heading();
    if (text.starts_with(heading) && text.ends_with('\n'))
        standing_ = {Standing::Status::diverged, text.substr(heading.size(), text.size() - heading.size() - 1)};
}

std::string Member::divergence_heading() const {
    return fmt::format("configuration {:016x}: ", hash_text(configuration().resolved));
}

void Member::attend(const std::function<void()>& work) {
    const Subject subject(name_);
    try {
        work();
    } catch (const Divergence& divergence) {
        halt_.reset();
        standing_ = {Standing::Status::diverged, divergence.what()};
        warn(standing_.message);
        if (!run_->course) return;
        course().conclude_after(divergence);
        write_whole(directory_.path() / divergence_file, divergence_heading() + standing_.message + "\n");
    }
}

void Member::launch(Placement placement, StopControl& stop) {
    const Provenance provenance = provenance_of(configuration().problem, placement);
    attend([&] {
        if (start_.own) warn_of_changes(start_.own->header.provenance, provenance);
        std::vector<Writer::Slab> slabs;
        try {
            run_ = std::make_unique<Run>(configuration().problem, std::move(placement));
            slabs = {engine().allocate_slab()};
            load_state(engine(), start_, plan(), slabs[0]);
        } catch (const InputError& error) {
            standing_ = {Standing::Status::refused, error.what()};
            return warn(standing_.message);
        }
        keep_later_output(directory_, start_);
        directory_.claim();
        std::filesystem::remove(directory_.path() / divergence_file);
        Recorder& recorder = run_->recorder.emplace(engine(), plan(), start_, directory_, provenance, slabs);
        run_->course = std::make_unique<Course>(engine(), configuration(), recorder, stop);
        course().record();
        halt_ = engine().step();
    });
}

void Member::arrive(const std::optional<Divergence>& divergence) {
    attend([&] {
        if (divergence) throw Divergence(*divergence);
        course().record();
    });
}

void Member::look_ahead() {
    if (!halt_) return;
    attend([&] {
        halt_ = course().next_halt();
        if (!halt_) course().secure();
    });
}

void Member::conclude() {
    if (!standing_.is_open()) return;
    attend([&] { standing_ = resting_at(engine().step(), course().conclude(), configuration().problem); });
}

}  // namespace dapple
