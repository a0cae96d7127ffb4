#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "base/errors.h"
#include "infer/system_info.h"
#include "server/api/service.h"
#include "server/log.h"
#include "server/net/grpc_port.h"
#include "server/net/http_port.h"
#include "server/net/listener.h"
#include "server/settings.h"

namespace infer::server {
namespace {

// Before the ports open there is nothing to drain, and a second signal ends the draining.
std::atomic<bool> serving = false;

void OnSignal(int /*number*/) {
  if (!serving.exchange(false)) _exit(0);
}

void PrepareProcess() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGTERM, OnSignal);
  std::signal(SIGINT, OnSignal);
  if (rlimit files = {}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // Left to itself, glibc raises these with each large block that is freed, and then keeps much of
  // what an unloaded model held. Below them, a request's buffers need no fresh pages.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

class Server {
 public:
  explicit Server(std::unique_ptr<Service> service) : service_(std::move(service)) {}

  ~Server() {
    service_->catalog.BeginDraining();
    for (Entrance* entrance : {&grpc_, &rest_}) entrance->listener.reset();
    const Clock::time_point deadline =
        Clock::now() + std::chrono::milliseconds(service_->settings.drain_timeout_in_ms);
    for (Entrance* entrance : {&grpc_, &rest_}) {
      if (entrance->port) entrance->port->Drain(deadline);
    }
    service_->Stop();
  }

  // What is quick to fail comes before the models, and the ports open after them.
  absl::Status Start() {
    const Settings& settings = service_->settings;
    std::optional<Tls> tls;
    if (!settings.ssl_config_file.empty()) {
      INFER_ASSIGN_OR_RETURN(tls, ReadTls(settings.ssl_config_file));
    }
    INFER_RETURN_IF_ERROR(Bind(grpc_, settings.port));
    INFER_RETURN_IF_ERROR(Bind(rest_, settings.rest_api_port));
    INFER_RETURN_IF_ERROR(service_->manager.Start());
    serving = true;
    if (grpc_.listener || !settings.grpc_socket_path.empty()) {
      INFER_ASSIGN_OR_RETURN(grpc_.port, StartGrpc(*service_, tls));
    }
    if (rest_.listener) {
      INFER_ASSIGN_OR_RETURN(rest_.port,
                             StartHttp(*service_, settings.rest_api_tls ? tls : std::nullopt));
    }
    INFER_RETURN_IF_ERROR(Open(grpc_, ""));
    INFER_RETURN_IF_ERROR(Open(rest_, settings.rest_api_tls ? "" : kTooManyConnections));
    const std::string host = settings.host.empty() ? "all addresses" : settings.host;
    if (!settings.grpc_socket_path.empty()) Log("gRPC on ", settings.grpc_socket_path);
    if (grpc_.listener) Log("gRPC on ", host, ", port ", settings.port, tls ? ", with TLS" : "");
    if (rest_.listener)
      Log("REST on ", host, ", port ", settings.rest_api_port,
          settings.rest_api_tls ? ", with TLS"
          : tls                 ? ", without TLS"
                                : "");
    return absl::OkStatus();
  }

  absl::Status Wait() const {
    while (serving) {
      if (service_->manager.has_given_up())
        return Invalid("no model has loaded, and --max_num_load_retries are used up");
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    Log("draining");
    return absl::OkStatus();
  }

 private:
  struct Entrance {
    std::unique_ptr<Transport> port;
    std::unique_ptr<Listener> listener;
  };

  absl::Status Bind(Entrance& entrance, int64_t port) const {
    if (port == 0) return absl::OkStatus();
    INFER_ASSIGN_OR_RETURN(entrance.listener, Listener::Bind(service_->settings.host, port));
    return absl::OkStatus();
  }

  absl::Status Open(Entrance& entrance, std::string_view refusal) const {
    if (!entrance.listener) return absl::OkStatus();
    return entrance.listener->Start(
        service_->settings.max_connections, refusal,
        [&entrance](Descriptor connection) { entrance.port->Take(std::move(connection)); });
  }

  const std::unique_ptr<Service> service_;
  Entrance grpc_;
  Entrance rest_;
};

absl::Status Serve(std::span<const char* const> arguments) {
  INFER_ASSIGN_OR_RETURN(const Settings settings, ParseFlags(arguments));
  const SystemInfo system = GetSystemInfo();
  if (settings.help || settings.version) {
    std::fputs((settings.help ? Usage() : Cat("infer-server ", system.version, "\n")).c_str(),
               stdout);
    return absl::OkStatus();
  }
  PrepareProcess();
  Log("infer-server ", system.version, ": a CPU budget of ", system.cpu_budget, " (",
      system.cpu_budget_source, "), instruction set ", system.instruction_set,
      system.optimized ? "" : ", NOT OPTIMISED");
  INFER_ASSIGN_OR_RETURN(std::unique_ptr<Service> service, Service::Create(settings));
  Server server(std::move(service));
  INFER_RETURN_IF_ERROR(server.Start());
  return server.Wait();
}

}  // namespace
}  // namespace infer::server

int main(int argc, char** argv) {
  const absl::Status status =
      infer::Guarded([&] { return infer::server::Serve({argv + 1, argv + argc}); });
  if (!status.ok()) infer::server::Log("error: ", infer::server::MessageOf(status));
  return status.ok() ? 0 : 1;
}
