#include "server/net/grpc_port.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <list>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "server/api/grpc_routes.h"
#include "server/log.h"

namespace infer::server {
namespace {

using WallClock = std::chrono::system_clock;

grpc::ByteBuffer BufferOf(std::string bytes) {
  auto* kept = new std::string(std::move(bytes));
  const grpc::Slice slice(
      kept->data(), kept->size(), [](void* text) { delete static_cast<std::string*>(text); }, kept);
  return {&slice, 1};
}

// One call, from before it comes until gRPC has done with it. Only Answer is for other threads than
// its queue's.
class GrpcCall final : public Call {
 public:
  using List = std::list<std::shared_ptr<GrpcCall>>;
  enum class Event : uint8_t { kArrived, kRead, kWrote, kFinished, kDone };
  struct Tag {
    List::iterator call;
    Event event;
  };

  explicit GrpcCall(Service& service) : Call(service.pending), service_(service) {}

  void Await(grpc::AsyncGenericService& source, grpc::ServerCompletionQueue& queue,
             List::iterator self) {
    for (size_t i = 0; i < tags_.size(); ++i) tags_[i] = {self, static_cast<Event>(i)};
    context_.AsyncNotifyWhenDone(TagFor(Event::kDone));
    source.RequestCall(&context_, &stream_, &queue, &queue, TagFor(Event::kArrived));
  }

  // False after its last event.
  bool Proceed(Event event, bool ok) {
    switch (event) {
      case Event::kArrived:
        if (!ok) return false;
        patience_ = Clock::now() + service_.settings.client_timeout();
        stream_.Read(&message_, TagFor(Event::kRead));
        break;
      case Event::kRead:
        patience_ = Clock::time_point::max();
        if (const absl::Status status =
                ok ? Guarded([&] { return Begin(); }) : Invalid("the call has no request");
            !status.ok())
          Answer(status);
        break;
      case Event::kWrote:
        watch_ = Watch::kIdle;
        break;
      case Event::kFinished:
        finished_ = true;
        break;
      case Event::kDone:
        done_ = true;
        if (!finished_ && context_.IsCancelled()) service_.scheduler.Cancel(*this);
        break;
    }
    if (watch_ == Watch::kIdle) TellHealth();
    return !finished_ || !done_;
  }

  void Inspect(Clock::time_point now) {
    if (watch_ == Watch::kIdle) TellHealth();
    if (!done_ && now > patience_.load()) context_.TryCancel();
  }

  void Answer(absl::StatusOr<Reply> reply) override {
    if (reply.ok() && reply->body.size() > std::numeric_limits<int32_t>::max())
      reply = Exhausted("the reply is larger than 2 GiB");
    const size_t bytes = reply.ok() ? reply->body.size() : 0;
    lease.Set(static_cast<int64_t>(bytes));
    // gRPC does not show how far a reply has got, so it is given less: 1 MB/s.
    patience_ = Clock::now() + service_.settings.client_timeout() + AllowanceFor(bytes / 16);
    if (reply.ok()) {
      stream_.WriteAndFinish(BufferOf(std::move(reply->body)), {}, grpc::Status::OK,
                             TagFor(Event::kFinished));
    } else {
      stream_.Finish(
          {static_cast<grpc::StatusCode>(reply.status().code()), MessageOf(reply.status())},
          TagFor(Event::kFinished));
    }
  }

 private:
  enum class Watch : uint8_t { kNone, kIdle, kWriting };

  Tag* TagFor(Event event) { return &tags_[static_cast<size_t>(event)]; }

  absl::Status Begin() {
    arrival = Clock::now();
    const WallClock::time_point wall = WallClock::now();
    if (context_.deadline() < wall + std::chrono::years(1))
      deadline = arrival + (context_.deadline() - wall);
    std::vector<grpc::Slice> slices;
    if (!message_.Dump(&slices).ok()) return Invalid("the request cannot be read");
    const size_t size = message_.Length();
    message_.Clear();
    INFER_RETURN_IF_ERROR(lease.Grow(static_cast<int64_t>(size)));
    body.reserve(size);
    for (const grpc::Slice& slice : slices)
      body.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
    slices.clear();
    if (context_.method() == kWatchHealth) {
      watch_ = Watch::kIdle;
    } else {
      HandleGrpc(service_, context_.method(), *tags_[0].call);
    }
    return absl::OkStatus();
  }

  void TellHealth() {
    const absl::StatusOr<std::string> health =
        Guarded([&] { return WatchedHealth(service_, body); });
    if (health.ok() && *health != told_ && !done_) {
      watch_ = Watch::kWriting;
      stream_.Write(BufferOf(told_ = *health), TagFor(Event::kWrote));
    } else if (!health.ok() || done_ || service_.catalog.draining()) {
      watch_ = Watch::kNone;
      Answer(health.ok() ? absl::UnavailableError("the server is shutting down") : health.status());
    }
  }

  Service& service_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  grpc::ByteBuffer message_;
  std::array<Tag, 5> tags_;
  std::atomic<Clock::time_point> patience_ = Clock::time_point::max();
  Watch watch_ = Watch::kNone;
  std::string told_;
  bool finished_ = false;
  bool done_ = false;
};

absl::Status AddChannelArguments(const std::string& text, grpc::ServerBuilder& builder) {
  for (const auto item : absl::StrSplit(text, ',', absl::SkipEmpty())) {
    const std::vector<std::string> parts = absl::StrSplit(item, absl::MaxSplits('=', 1));
    if (parts.size() != 2)
      return Invalid("--grpc_channel_arguments has '", parts[0], "'; expected KEY=VALUE");
    if (int number = 0; absl::SimpleAtoi(parts[1], &number)) {
      builder.AddChannelArgument(parts[0], number);
    } else {
      builder.AddChannelArgument(parts[0], parts[1]);
    }
  }
  return absl::OkStatus();
}

std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const std::optional<Tls>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      tls->client_verify() ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                           : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  options.pem_root_certs = tls->custom_ca();
  options.pem_key_cert_pairs.push_back({tls->server_key(), tls->server_cert()});
  return grpc::SslServerCredentials(options);
}

class GrpcPort final : public Transport {
 public:
  explicit GrpcPort(Service& service) : service_(service) {}

  ~GrpcPort() override {
    if (!server_) return;
    server_->Shutdown(WallClock::now());
    for (std::thread& thread : threads_) thread.join();
    for (const auto& queue : queues_) {
      queue->Shutdown();
      void* tag = nullptr;
      for (bool ok = false; queue->Next(&tag, &ok);) continue;
    }
  }

  absl::Status Start(const std::optional<Tls>& tls) {
    const Settings& settings = service_.settings;
    grpc::ServerBuilder builder;
    // The first value of an argument holds, so the operator's come first.
    INFER_RETURN_IF_ERROR(AddChannelArguments(settings.grpc_channel_arguments, builder));
    const auto timeout = [&](int64_t times) {
      return static_cast<int>(std::min<int64_t>(settings.client_timeout().count() * times,
                                                std::numeric_limits<int>::max()));
    };
    builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, timeout(1));
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, timeout(kIdleTimeouts));
    builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    // These find a client that has stopped in the middle of a call.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, timeout(1));
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, timeout(1));
    builder.SetMaxReceiveMessageSize(static_cast<int>(settings.max_request_bytes));
    // For the messages that are still on their way in. Each connection counts against it too.
    constexpr int64_t kLeastQuota = 256 << 20;
    builder.SetResourceQuota(
        grpc::ResourceQuota().Resize(settings.max_pending_bytes + kLeastQuota));
    builder.RegisterAsyncGenericService(&source_);
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        CredentialsFor(tls));
    if (!settings.grpc_socket_path.empty())
      builder.AddListeningPort("unix:" + settings.grpc_socket_path, CredentialsFor(tls));
    for (int64_t i = NetworkThreads(settings.grpc_max_threads); i > 0; --i)
      queues_.push_back(builder.AddCompletionQueue());
    server_ = builder.BuildAndStart();
    if (!server_)
      return Invalid("gRPC cannot start", settings.grpc_socket_path.empty() ? "" : " on ",
                     settings.grpc_socket_path);
    for (const auto& queue : queues_) threads_.emplace_back([this, &queue] { Work(*queue); });
    return absl::OkStatus();
  }

  void Take(Descriptor connection) override {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
    parameters.fd = connection.Release();
    acceptor_->HandleNewConnection(&parameters);
  }

  void Drain(Clock::time_point deadline) override {
    server_->Shutdown(WallClock::now() + (deadline - Clock::now()));
  }

 private:
  // It ends when the server has shut down, since no call is awaited after that.
  void Work(grpc::ServerCompletionQueue& queue) {
    GrpcCall::List calls;
    const auto await = [&] {
      calls.push_front(std::make_shared<GrpcCall>(service_));
      calls.front()->Await(source_, queue, calls.begin());
    };
    constexpr int kAwaited = 16;
    for (int i = 0; i < kAwaited; ++i) await();
    Clock::time_point next_round = Clock::now();
    while (!calls.empty()) {
      void* pointer = nullptr;
      bool ok = false;
      if (queue.AsyncNext(&pointer, &ok, WallClock::now() + kBetweenRounds) ==
          grpc::CompletionQueue::GOT_EVENT) {
        const GrpcCall::Tag tag = *static_cast<GrpcCall::Tag*>(pointer);
        if (!(*tag.call)->Proceed(tag.event, ok)) calls.erase(tag.call);
        if (ok && tag.event == GrpcCall::Event::kArrived) await();
      }
      if (const Clock::time_point now = Clock::now(); now >= next_round) {
        for (const std::shared_ptr<GrpcCall>& call : calls) call->Inspect(now);
        next_round = now + kBetweenRounds;
      }
    }
  }

  Service& service_;
  grpc::AsyncGenericService source_;
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::vector<std::thread> threads_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> StartGrpc(Service& service,
                                                     const std::optional<Tls>& tls) {
  auto port = std::make_unique<GrpcPort>(service);
  INFER_RETURN_IF_ERROR(port->Start(tls));
  return port;
}

}  // namespace infer::server
