#include "solver/support/descriptors.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <array>
#include <cstring>
#include <random>

namespace dapple {
namespace {

sockaddr_un abstract_address(std::uint64_t name) {
    sockaddr_un address{AF_UNIX, {}};
    fmt::format_to(&address.sun_path[1], "dapple-{:016x}", name);
    return address;
}

/// A secret, and room for one descriptor.
struct Datagram {
    std::uint64_t secret = 0;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    iovec data{&secret, sizeof secret};
    msghdr header{nullptr, 0, &data, 1, control.data(), control.size(), 0};
};

}  // namespace

Descriptor::~Descriptor() {
    if (number_ >= 0) close(number_);
}

// The name of a socket is free again as soon as its process ends, however that happens.
Descriptor claim_core() {
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof cores, &cores);
    Descriptor claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
        const sockaddr_un name = abstract_address(core);
        if (CPU_ISSET(core, &cores) && bind(claim.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0)
            return claim;
    }
    return Descriptor();
}

DescriptorSocket::DescriptorSocket() : socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
    std::random_device entropy;
    std::uniform_int_distribution<std::uint64_t> draw(1);
    const Address chosen{draw(entropy), draw(entropy)};
    const sockaddr_un name = abstract_address(chosen.name);
    if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0) address_ = chosen;
}

void DescriptorSocket::send(const Address& to, const Descriptor& descriptor) const {
    if (to.name == 0) return;
    sockaddr_un name = abstract_address(to.name);
    Datagram datagram{to.secret};
    datagram.header.msg_name = &name;
    datagram.header.msg_namelen = sizeof name;
    cmsghdr* rights = CMSG_FIRSTHDR(&datagram.header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    const int number = descriptor.get();
    std::memcpy(CMSG_DATA(rights), &number, sizeof number);
    sendmsg(socket_.get(), &datagram.header, MSG_NOSIGNAL);
}

Descriptor DescriptorSocket::receive() const {
    Datagram datagram;
    if (recvmsg(socket_.get(), &datagram.header, MSG_CMSG_CLOEXEC) < 0) return Descriptor();
    int number = -1;
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&datagram.header)) std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    Descriptor received(number);
    return datagram.secret == address_.secret ? std::move(received) : Descriptor();
}

}  // namespace dapple
