#include "server/net/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <set>

#include "base/errors.h"

namespace infer::server {
namespace {

void TurnOn(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof(on));
}

ino_t InodeOf(int fd) {
  struct stat file = {};
  return fstat(fd, &file) == 0 && S_ISSOCK(file.st_mode) ? file.st_ino : 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Bind(const std::string& host, int64_t port) {
  auto listener = std::make_unique<Listener>();
  listener->name_ = Cat("cannot listen on ", host.empty() ? "port " : host + ", port ", port);
  const addrinfo wanted = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error =
          getaddrinfo(host.empty() ? nullptr : host.c_str(), Cat(port).c_str(), &wanted, &first))
    return Invalid(listener->name_, ": ", gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);

  std::set<std::string_view> seen;
  int error = 0;
  for (const addrinfo* address = first; address != nullptr; address = address->ai_next) {
    if (!seen.emplace(reinterpret_cast<const char*>(address->ai_addr), address->ai_addrlen).second)
      continue;
    Descriptor bound(socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (bound) {
      TurnOn(*bound, SOL_SOCKET, SO_REUSEADDR);
      if (address->ai_family == AF_INET6 && first->ai_next != nullptr)
        TurnOn(*bound, IPPROTO_IPV6, IPV6_V6ONLY);
    }
    if (bound && bind(*bound, address->ai_addr, address->ai_addrlen) == 0) {
      listener->sockets_.push_back(std::move(bound));
      continue;
    }
    error = errno;
    // Many containers have no IPv6.
    if (error != EAFNOSUPPORT && error != EADDRNOTAVAIL)
      return absl::ErrnoToStatus(error, listener->name_);
  }
  if (listener->sockets_.empty()) return absl::ErrnoToStatus(error, listener->name_);
  return listener;
}

absl::Status Listener::Start(int64_t most, std::string_view refusal, Take take) {
  most_ = most;
  refusal_ = refusal;
  take_ = std::move(take);
  stop_ = Descriptor(eventfd(0, EFD_CLOEXEC));
  if (!stop_) return absl::ErrnoToStatus(errno, name_);
  for (const Descriptor& socket : sockets_) {
    if (listen(*socket, SOMAXCONN) != 0) return absl::ErrnoToStatus(errno, name_);
  }
  thread_ = std::thread([this] { Work(); });
  return absl::OkStatus();
}

void Listener::Stop() {
  if (!thread_.joinable()) return;
  eventfd_write(*stop_, 1);
  thread_.join();
  sockets_.clear();
}

void Listener::Work() {
  std::vector<pollfd> waits = {{*stop_, POLLIN}};
  for (const Descriptor& socket : sockets_) waits.push_back({*socket, POLLIN});
  while (waits[0].revents == 0) {
    poll(waits.data(), waits.size(), -1);
    for (const Descriptor& socket : sockets_) AcceptAll(*socket);
  }
}

void Listener::AcceptAll(int socket) {
  for (int count = 0; count < SOMAXCONN; ++count) {
    Descriptor connection(accept4(socket, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!connection) {
      // Without descriptors or memory, the socket stays readable.
      if (errno != EAGAIN && errno != ECONNABORTED)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      return;
    }
    Guarded([&] {
      if (Admit(*connection)) {
        TurnOn(*connection, IPPROTO_TCP, TCP_NODELAY);
        take_(std::move(connection));
      } else {
        send(*connection, refusal_.data(), refusal_.size(), MSG_NOSIGNAL);
      }
      return absl::OkStatus();
    }).IgnoreError();
  }
}

// gRPC does not tell when it closes a connection, so at the limit we look which are still there.
bool Listener::Admit(int connection) {
  if (std::ssize(admitted_) >= most_)
    std::erase_if(admitted_, [](const auto& old) { return InodeOf(old.first) != old.second; });
  if (std::ssize(admitted_) >= most_) return false;
  admitted_[connection] = InodeOf(connection);
  return true;
}

}  // namespace infer::server
