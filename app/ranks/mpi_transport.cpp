#include "app/ranks/mpi_transport.hpp"

#include "solver/support/errors.hpp"

#ifdef DAPPLE_HAS_MPI

#include <fmt/format.h>
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

#include "app/ranks/launch.hpp"
#include "app/signals.hpp"

namespace dapple {
namespace {

constexpr int data_tag = 0, notice_tag = 1;

/// News that can come at any time, and that every wait looks out for. It is small enough to be sent without waiting.
struct Notice {
    enum class Kind { signal, failure, end };
    Kind kind = Kind::end;
    int number = 0;  ///< The signal, or the exit code.
    std::array<char, 1024> cause{};
};

void post(std::size_t to, const Notice& notice) {
    MPI_Send(&notice, sizeof notice, MPI_BYTE, static_cast<int>(to), notice_tag, MPI_COMM_WORLD);
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): requests are completed by their tickets
class Joined final : public MpiTransport {
public:
    Joined() {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
        MPI_Comm_size(MPI_COMM_WORLD, &size_);
    }

    [[nodiscard]] std::size_t rank() const override { return static_cast<std::size_t>(rank_); }
    [[nodiscard]] std::size_t ranks() const override { return static_cast<std::size_t>(size_); }

    Ticket start_sending(std::size_t to, std::span<const std::byte> bytes) override {
        const Ticket ticket = free_ticket();
        MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, static_cast<int>(to), data_tag,
                  MPI_COMM_WORLD, &requests_[ticket]);
        return ticket;
    }

    Ticket start_receiving(std::size_t from, std::span<std::byte> bytes) override {
        const Ticket ticket = free_ticket();
        MPI_Irecv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, static_cast<int>(from), data_tag,
                  MPI_COMM_WORLD, &requests_[ticket]);
        return ticket;
    }

    void wait(Ticket ticket) override {
        try {
            poll_until([&] {
                int is_done = 0;
                MPI_Test(&requests_[ticket], &is_done, MPI_STATUS_IGNORE);
                return is_done != 0;
            });
        } catch (const RunEnded&) {
            MPI_Cancel(&requests_[ticket]);  // the leader's next call, which will not come
            MPI_Request_free(&requests_[ticket]);
            throw;
        }
    }

    int report_and_await_end(const std::string& cause) override {
        Notice notice{Notice::Kind::failure};
        cause.copy(notice.cause.data(), notice.cause.size() - 1);
        post(0, notice);
        try {
            poll_until([] { return false; });
        } catch (const RunEnded& end) {
            return end.exit_code;
        }
        return 1;
    }

    void leave(int exit_code, bool is_orderly) override {
        if (rank_ == 0 && !is_orderly) MPI_Abort(MPI_COMM_WORLD, exit_code);
        for (std::size_t other = 1; rank_ == 0 && other < ranks(); ++other) post(other, {Notice::Kind::end, exit_code});
        MPI_Finalize();
    }

private:
    Ticket free_ticket() {
        const auto ticket =
            static_cast<Ticket>(std::find(requests_.begin(), requests_.end(), MPI_REQUEST_NULL) - requests_.begin());
        if (ticket == requests_.size()) requests_.push_back(MPI_REQUEST_NULL);
        return ticket;
    }

    /// It sleeps for a share of the time waited, which costs an exchange little and leaves a long wait's core free.
    template <class Condition>
    void poll_until(const Condition& is_done) {
        constexpr double busy_seconds = 2e-3, share = 0.02, longest_sleep = 2e-3;
        for (const Stopwatch waiting; read_notices(), !is_done();) {
            const double waited = waiting.seconds();
            if (waited < busy_seconds)
                std::this_thread::yield();
            else
                std::this_thread::sleep_for(std::chrono::duration<double>(std::min(share * waited, longest_sleep)));
        }
    }

    void read_notices() const {
        // mpirun sends SIGUSR1 to every rank, and one checkpoint is enough.
        if (const int number = rank_ == 0 ? 0 : take_signal(); number != 0 && number != SIGUSR1)
            post(0, {Notice::Kind::signal, number});
        int has_come = 0;
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, notice_tag, MPI_COMM_WORLD, &has_come, &status);
        if (has_come == 0) return;
        Notice notice;
        MPI_Recv(&notice, sizeof notice, MPI_BYTE, status.MPI_SOURCE, notice_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (notice.kind == Notice::Kind::end) throw RunEnded{notice.number};
        if (notice.kind == Notice::Kind::failure)
            throw DeviceError(fmt::format("rank {}: {}", status.MPI_SOURCE, notice.cause.data()));
        kill(getpid(), notice.number);
    }

    int rank_ = 0, size_ = 1;
    std::vector<MPI_Request> requests_;
};
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace

std::unique_ptr<MpiTransport> start_mpi(std::uint64_t command) {
    const sigset_t before = block_signals();  // so that none goes to a thread of MPI's
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    std::array extremes{command, ~command};
    MPI_Allreduce(MPI_IN_PLACE, extremes.data(), 2, MPI_UINT64_T, MPI_BOR, MPI_COMM_WORLD);
    auto joined = extremes[0] == ~extremes[1] ? std::make_unique<Joined>() : nullptr;
    if (!joined) MPI_Finalize();
    if (!joined || joined->rank() == 0) pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return joined;
}

}  // namespace dapple

#else

namespace dapple {

std::unique_ptr<MpiTransport> start_mpi(std::uint64_t /*command*/) {
    throw InputError("a launcher has started several processes, and this Dapple was built without MPI");
}

}  // namespace dapple

#endif
