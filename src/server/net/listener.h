#ifndef INFER_SRC_SERVER_NET_LISTENER_H_
#define INFER_SRC_SERVER_NET_LISTENER_H_

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <vector>

#include "absl/status/statusor.h"
#include "server/net/descriptor.h"

namespace infer::server {

// Accepts a port's connections on a thread of its own, and bounds how many are open.
class Listener {
 public:
  // The connection does not block.
  using Take = std::function<void(Descriptor connection)>;

  // On each address of `host`, or on all if it is empty. Clients are refused until Start.
  static absl::StatusOr<std::unique_ptr<Listener>> Bind(const std::string& host, int64_t port);
  ~Listener() { Stop(); }

  // A connection beyond `most` is sent `refusal`, which must last, and closed.
  absl::Status Start(int64_t most, std::string_view refusal, Take take);
  // Takes those that have already come.
  void Stop();

 private:
  void Work();
  void AcceptAll(int socket);
  bool Admit(int connection);

  std::string name_;
  std::vector<Descriptor> sockets_;
  Descriptor stop_;
  int64_t most_ = 0;
  std::string_view refusal_;
  Take take_;
  std::unordered_map<int, ino_t> admitted_;
  std::thread thread_;
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_NET_LISTENER_H_
