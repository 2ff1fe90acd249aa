#pragma once

#include <cstdint>
#include <utility>

namespace dapple {

/// An open file descriptor, or none.
class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
    ~Descriptor();

    [[nodiscard]] int get() const { return number_; }
    int release() { return std::exchange(number_, -1); }

private:
    int number_;
};

/// Claims a core that this process may use and that no other process of Dapple has claimed, for as long as the
/// descriptor is open. None if there is no such core, and errno is then EADDRINUSE.
Descriptor claim_core();

/// Passes descriptors between the processes of one machine, through a socket with no file. Nothing here waits.
class DescriptorSocket {
public:
    /// Other users can see the name. The secret tells a peer's datagram from theirs.
    struct Address {
        std::uint64_t name = 0, secret = 0;
    };

    DescriptorSocket();
    [[nodiscard]] Address address() const { return address_; }

    /// A failure shows at the receiver.
    void send(const Address& to, const Descriptor& descriptor) const;
    /// None if none has come.
    [[nodiscard]] Descriptor receive() const;

private:
    Descriptor socket_;
    Address address_;
};

}  // namespace dapple
