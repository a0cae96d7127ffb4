#include "server/net/http_port.h"

#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <list>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "server/net/http_connection.h"

namespace infer::server {
namespace {

// A client that has just been answered may be sending its next request.
constexpr std::chrono::milliseconds kIdleWhileDraining(250);
// To close a socket with unread bytes would reset it, and the client would lose its answer.
constexpr std::chrono::seconds kLinger(2);
constexpr size_t kMostLingering = 64;

// One thread, with a libmicrohttpd daemon of its own.
class HttpLoop final : public HttpConnection::Loop {
 public:
  HttpLoop(Service& service, const std::optional<Tls>& tls) : service_(service), tls_(tls) {}

  ~HttpLoop() {
    if (!thread_.joinable()) return;
    stopping_ = true;
    eventfd_write(*bell_, 1);
    thread_.join();
  }

  absl::Status Start() {
    std::vector<MHD_OptionItem> options = {
        {MHD_OPTION_CONNECTION_LIMIT, std::numeric_limits<int>::max()},
        {MHD_OPTION_URI_LOG_CALLBACK, reinterpret_cast<intptr_t>(&OnFirstLine)},
        {MHD_OPTION_NOTIFY_CONNECTION, reinterpret_cast<intptr_t>(&OnConnection), this},
        {MHD_OPTION_NOTIFY_COMPLETED, reinterpret_cast<intptr_t>(&OnCompleted)},
        {MHD_OPTION_UNESCAPE_CALLBACK, reinterpret_cast<intptr_t>(&KeepEscapes)}};
    if (tls_) {
      options.push_back({MHD_OPTION_HTTPS_MEM_KEY, 0, tls_->mutable_server_key()->data()});
      options.push_back({MHD_OPTION_HTTPS_MEM_CERT, 0, tls_->mutable_server_cert()->data()});
      if (tls_->client_verify())
        options.push_back({MHD_OPTION_HTTPS_MEM_TRUST, 0, tls_->mutable_custom_ca()->data()});
    }
    options.push_back({MHD_OPTION_END});
    const unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                           (tls_ ? MHD_USE_TLS : 0);
    daemon_.reset(MHD_start_daemon(flags, 0, nullptr, nullptr, &OnRequest, nullptr,
                                   MHD_OPTION_ARRAY, options.data(), MHD_OPTION_END));
    if (!daemon_ || !bell_ || !epoll_)
      return absl::ErrnoToStatus(errno, "cannot start the HTTP server");
    Watch(MHD_get_daemon_info(daemon_.get(), MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EPOLLIN);
    Watch(*bell_, EPOLLIN);
    thread_ = std::thread([this] { Work(); });
    return absl::OkStatus();
  }

  int64_t open() const { return open_; }

  void Take(Descriptor connection) {
    Deliver([&] {
      inbox_.connections.push_back(std::move(connection));
      ++open_;
    });
  }

  void Post(std::shared_ptr<HttpCall> call) override {
    Deliver([&] { inbox_.answered.push_back(std::move(call)); });
  }

  void WatchSocket(HttpConnection& connection, bool watch) override {
    if (watch) return Watch(connection.socket(), EPOLLRDHUP | EPOLLONESHOT);
    epoll_ctl(*epoll_, EPOLL_CTL_DEL, connection.socket(), nullptr);
  }

 private:
  struct Inbox {
    std::vector<Descriptor> connections;
    std::vector<std::shared_ptr<HttpCall>> answered;
  };
  struct Lingering {
    Descriptor socket;
    Clock::time_point until;
  };

  static HttpConnection* ConnectionOf(MHD_Connection* handle) {
    return static_cast<HttpConnection*>(
        MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context);
  }

  static size_t KeepEscapes(void* /*closure*/, MHD_Connection* /*handle*/, char* text) {
    return std::strlen(text);
  }

  static void* OnFirstLine(void* /*closure*/, const char* /*path*/, MHD_Connection* handle) {
    if (HttpConnection* connection = ConnectionOf(handle)) connection->BeginRequest();
    return nullptr;
  }

  static MHD_Result OnRequest(void* /*closure*/, MHD_Connection* handle, const char* path,
                              const char* method, const char* /*version*/, const char* part,
                              size_t* size, void** /*request*/) try {
    HttpConnection* connection = ConnectionOf(handle);
    return connection == nullptr
               ? MHD_NO
               : connection->Proceed(method, path, {part, std::exchange(*size, 0)});
  } catch (const std::bad_alloc&) {
    return MHD_NO;
  }

  static void OnCompleted(void* /*closure*/, MHD_Connection* handle, void** /*request*/,
                          MHD_RequestTerminationCode /*why*/) {
    if (HttpConnection* connection = ConnectionOf(handle)) connection->EndRequest();
  }

  static void OnConnection(void* loop, MHD_Connection* handle, void** context,
                           MHD_ConnectionNotificationCode event) {
    Guarded([&] {
      if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *context = static_cast<HttpLoop*>(loop)->Opened(handle);
      else if (*context != nullptr)
        static_cast<HttpLoop*>(loop)->Closed(
            *static_cast<HttpConnection*>(std::exchange(*context, nullptr)));
      return absl::OkStatus();
    }).IgnoreError();
  }

  HttpConnection* Opened(MHD_Connection* handle) {
    if (tls_ && tls_->client_verify()) {
      auto* session = static_cast<gnutls_session_t>(
          MHD_get_connection_info(handle, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
      gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
      gnutls_session_set_verify_cert(session, nullptr, 0);
    }
    auto connection = std::make_unique<HttpConnection>(service_, *this, handle);
    std::unique_ptr<HttpConnection>& place = connections_[connection->socket()];
    place = std::move(connection);
    ++open_;
    return place.get();
  }

  void Closed(HttpConnection& connection) {
    const int socket = connection.socket();
    const bool lingers = connection.left_unread() && lingering_.size() < kMostLingering;
    connections_.erase(socket);
    --open_;
    if (!lingers) return;
    lingering_.push_back({Descriptor(dup(socket)), Clock::now() + kLinger});
    Watch(*lingering_.back().socket, EPOLLIN);
  }

  void Watch(int fd, uint32_t events) {
    epoll_event event = {events, {.fd = fd}};
    epoll_ctl(*epoll_, EPOLL_CTL_ADD, fd, &event);
  }

  template <typename Add>
  void Deliver(Add add) {
    std::unique_lock lock(mutex_);
    const bool was_empty = inbox_.connections.empty() && inbox_.answered.empty();
    add();
    lock.unlock();
    if (was_empty) eventfd_write(*bell_, 1);
  }

  void ReadInbox() {
    eventfd_t rings = 0;
    eventfd_read(*bell_, &rings);
    std::unique_lock lock(mutex_);
    Inbox inbox = std::exchange(inbox_, {});
    lock.unlock();
    for (const std::shared_ptr<HttpCall>& call : inbox.answered) HttpConnection::Resume(*call);
    for (Descriptor& connection : inbox.connections) {
      const sockaddr unknown = {};
      MHD_add_connection(daemon_.get(), connection.Release(), &unknown, sizeof(unknown));
      --open_;
    }
  }

  void Notice(int fd) {
    if (fd == *bell_) return ReadInbox();
    if (const auto found = connections_.find(fd); found != connections_.end())
      return found->second->HangUp();
    lingering_.remove_if([&](const Lingering& some) {
      constexpr size_t kDropped = 1 << 20;
      return *some.socket == fd && recv(fd, nullptr, kDropped, MSG_TRUNC) <= 0;
    });
  }

  void Work() {
    Clock::time_point next_round = Clock::now();
    while (!stopping_) {
      MHD_UNSIGNED_LONG_LONG wait = kBetweenRounds.count();
      MHD_get_timeout(daemon_.get(), &wait);
      std::array<epoll_event, 64> events;
      const int count = epoll_wait(
          *epoll_, events.data(), events.size(),
          static_cast<int>(std::min<MHD_UNSIGNED_LONG_LONG>(wait, kBetweenRounds.count())));
      for (int i = 0; i < count; ++i) Notice(events[i].data.fd);
      MHD_run(daemon_.get());

      const Clock::time_point now = Clock::now();
      if (now < next_round) continue;
      next_round = now + kBetweenRounds / 2;
      const Clock::time_point idle_since =
          service_.catalog.draining() ? now - kIdleWhileDraining : Clock::time_point::min();
      for (const auto& [socket, connection] : connections_) connection->Inspect(now, idle_since);
      lingering_.remove_if([&](const Lingering& some) { return now > some.until; });
    }
    // Every call has its answer by now, and the daemon must have none suspended.
    ReadInbox();
    MHD_run(daemon_.get());
    daemon_.reset();
  }

  Service& service_;
  std::optional<Tls> tls_;
  const Descriptor epoll_{epoll_create1(EPOLL_CLOEXEC)};
  const Descriptor bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::unordered_map<int, std::unique_ptr<HttpConnection>> connections_;
  std::list<Lingering> lingering_;
  std::unique_ptr<MHD_Daemon, decltype(&MHD_stop_daemon)> daemon_{nullptr, MHD_stop_daemon};

  std::mutex mutex_;
  Inbox inbox_;
  std::atomic<int64_t> open_ = 0;  // With those in the inbox.
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

class HttpPort final : public Transport {
 public:
  absl::Status Start(Service& service, const std::optional<Tls>& tls) {
    for (int64_t i = NetworkThreads(service.settings.rest_api_num_threads); i > 0; --i)
      INFER_RETURN_IF_ERROR(loops_.emplace_back(service, tls).Start());
    return absl::OkStatus();
  }

  void Take(Descriptor connection) override {
    std::ranges::min_element(loops_, {}, &HttpLoop::open)->Take(std::move(connection));
  }

  void Drain(Clock::time_point deadline) override {
    while (Clock::now() < deadline && std::ranges::any_of(loops_, &HttpLoop::open))
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

 private:
  std::list<HttpLoop> loops_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> StartHttp(Service& service,
                                                     const std::optional<Tls>& tls) {
  auto port = std::make_unique<HttpPort>();
  INFER_RETURN_IF_ERROR(port->Start(service, tls));
  return port;
}

}  // namespace infer::server
