#include "app/ranks/sweep_team.hpp"

#include <utility>

#include <fmt/format.h>

#include "app/console.hpp"
#include "app/console_listener.hpp"
#include "app/ranks/team.hpp"

namespace dapple {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SweepShare, members, devices)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemberState, status, message, step, step_count, columns, has_equal_cells)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShareResult, states, largest_batch)

namespace {

constexpr Transport::Tag word_tag = 1, end_tag = 2;

/// From the leader, while the followers work. A stop is the last word, and always comes.
enum class Word { checkpoint, stop };

void tell_followers(Word word) {
    for (std::size_t rank = 1; rank < ranks().ranks(); ++rank)
        ranks().wait(ranks().start_sending(rank, bytes_of(word), word_tag));
}

class FollowerStop final : public StopControl {
public:
    explicit FollowerStop(std::optional<Step> max_steps) : StopControl({max_steps}) { listen(); }

private:
    /// It outlives the object, since a failure leaves its message on the way.
    static Word& word() {
        static Word last = Word::stop;
        return last;
    }

    void listen() { ticket_ = ranks().start_receiving(0, bytes_of(word()), word_tag); }

    void poll() override {
        if (!ticket_ || !ranks().is_done(*ticket_)) return;
        ticket_.reset();
        if (word() == Word::stop) return request_stop("rank 0");
        request_checkpoint();
        listen();
    }

    std::optional<Transport::Ticket> ticket_;
};

Order pack_request(const SweepRequest& request) {
    return {{"target", request.target},
            {"settings", request.settings},
            {"output", request.output ? Order(*request.output) : Order()},
            {"from", request.from ? Order(*request.from) : Order()},
            {"variations", request.variations}};
}

SweepRequest unpack_request(const Order& packed) {
    SweepRequest request;
    packed["target"].get_to(request.target);
    packed["settings"].get_to(request.settings);
    if (!packed["output"].is_null()) request.output = packed["output"].get<std::string>();
    if (!packed["from"].is_null()) request.from = packed["from"].get<std::string>();
    packed["variations"].get_to(request.variations);
    return request;
}

}  // namespace

std::vector<Machine> SweepLeader::machines() { return ranks().ranks() > 1 ? list_machines() : std::vector<Machine>{}; }

void SweepLeader::hand_out(const std::vector<SweepShare>& shares) {
    for (std::size_t rank = 1; rank < shares.size(); ++rank) {
        send_order(rank, {{"version", DAPPLE_VERSION},
                          {"sweep", pack_request(request_)},
                          {"share", shares[rank]},
                          {"max_steps", max_steps_.value_or(-1)}});
        working_.emplace_back(ranks().start_receiving(rank, {}, end_tag));
    }
}

// Asking after the followers also takes in the signals that they pass on.
void SweepLeader::poll() {
    SignalStop::poll();
    for (std::optional<Transport::Ticket>& ticket : working_) {
        if (ticket && ranks().is_done(*ticket)) ticket.reset();
    }
    if (working_.empty() || has_sent_stop_) return;
    if (std::exchange(sent_requests_, checkpoint_requests()) < checkpoint_requests()) tell_followers(Word::checkpoint);
    has_sent_stop_ = is_stopping();
    if (has_sent_stop_) tell_followers(Word::stop);
}

std::vector<ShareResult> SweepLeader::collect() {
    poll_until([&] {
        is_urgent();
        return std::ranges::none_of(working_, [](const auto& ticket) { return ticket.has_value(); });
    });
    if (!std::exchange(has_sent_stop_, true)) tell_followers(Word::stop);
    std::vector<Order> answers;
    while (answers.size() < working_.size()) answers.push_back(receive_order(answers.size() + 1));
    std::vector<ShareResult> results;
    for (const Order& answer : answers) {
        if (answer.is_string())
            throw FileError(fmt::format("rank {}: {}", results.size() + 1, answer.get<std::string>()));
        results.push_back(answer);
    }
    return results;
}

// After a failure of its files, the other ranks finish their shares. That of a device ends them all.
void serve_sweep(const Order& order) {
    set_quiet(true);
    const auto max_steps = order["max_steps"].get<Step>();
    FollowerStop stop(max_steps < 0 ? std::nullopt : std::optional(max_steps));
    ConsoleListener listener;
    Order answer;
    try {
        answer = run_share(unpack_request(order["sweep"]), order["share"], stop, listener);
    } catch (const InputError& error) {
        answer = error.what();
    } catch (const FileError& error) {
        answer = error.what();
    } catch (const std::filesystem::filesystem_error& error) {
        answer = error.what();
    }
    ranks().wait(ranks().start_sending(0, {}, end_tag));
    poll_until([&] { return stop.is_urgent(); });
    send_order(0, answer);
}

}  // namespace dapple
