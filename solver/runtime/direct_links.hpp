#pragma once

#include <deque>
#include <functional>
#include <list>
#include "solver/opencl/cuda_driver.hpp"
#include "solver/runtime/card_links.hpp"
#include "solver/runtime/transport.hpp"

namespace dapple {

/// Links through CUDA's driver, also across the processes of one machine. Only those that have carried a known pattern
/// count.
class DirectLinks final : public CardLinks {
public:
    /// The place of a subdomain.
    struct End {
        std::size_t rank = 0, context = 0;
        const Connection* connection = nullptr;  ///< None in another process, or where no link is to be tried.
    };

    /// Every process constructs one alike. A link that cannot be made is no error.
    DirectLinks(const std::vector<End>& ends, LinkBuffers buffers, Transport& transport);
    ~DirectLinks() override;
    DirectLinks(const DirectLinks&) = delete;
    DirectLinks& operator=(const DirectLinks&) = delete;

    [[nodiscard]] bool connects(std::size_t from, std::size_t to) const override {
        return is_direct_[from * ends_.size() + to] != 0;
    }
    [[nodiscard]] LinkReport report() const override { return report_; }

    [[nodiscard]] const cl::Buffer& buffer(std::size_t end, std::size_t number) const override {
        return sides_.at(end).buffers[number].buffer;
    }

    void start_copy(std::size_t from, std::size_t to, std::size_t source, Range bytes, std::size_t channel) override;
    void wait(std::size_t to, std::size_t channel) override;

private:
    struct SharedBuffer {
        SharedBuffer(const CudaCard& card, const cl::Context& context, std::size_t bytes)
            : memory(card, bytes), buffer(memory.buffer_in(context)) {}

        CardMemory memory;
        cl::Buffer buffer;
    };

    /// What an end of this process holds.
    struct Side {
        Side(const Connection& connection, const LinkBuffers& wanted);

        CudaCard card;
        std::deque<SharedBuffer> buffers;
        std::list<CardMemory> imported;
        std::map<std::size_t, std::vector<const CardMemory*>> sources;  ///< By sender.
        std::deque<CopyStream> streams;
    };

    /// False if the work has failed on a device. The first cause is kept.
    bool attempt(const std::function<void()>& work);
    void map_local_sources();
    void map_sources_of_other_ranks();
    void hand_over(const DescriptorSocket& socket, const DescriptorSocket::Address& receiver, std::size_t from,
                   std::size_t to);
    /// With the sources of one parity.
    void check_links(std::size_t parity);
    [[nodiscard]] std::array<Range, 2> probed_bytes(std::size_t source) const;
    void check_link(std::size_t from, std::size_t to, std::size_t parity);
    void agree_on_links();

    std::vector<End> ends_;
    LinkBuffers buffers_;
    Transport& transport_;
    std::map<std::size_t, Side> sides_;
    std::vector<unsigned char> is_direct_;  ///< [from][to]
    LinkReport report_;
};

}  // namespace dapple
