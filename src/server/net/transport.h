#ifndef INFER_SRC_SERVER_NET_TRANSPORT_H_
#define INFER_SRC_SERVER_NET_TRANSPORT_H_

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "infer/system_info.h"
#include "server/net/descriptor.h"
#include "server/settings.h"

namespace infer::server {

// Speaks one protocol on the connections that it is given. Destroy it after Service::Stop.
class Transport {
 public:
  virtual ~Transport() = default;

  // From one thread at a time.
  virtual void Take(Descriptor connection) = 0;
  // Once the catalog is draining. It returns when all requests have been answered, or at
  // `deadline`.
  virtual void Drain(Clock::time_point deadline) = 0;
};

// How often a network thread looks for clients that are too slow.
inline constexpr std::chrono::milliseconds kBetweenRounds(250);

// A connection between requests lasts this many client timeouts, which outlasts a load balancer's.
inline constexpr int kIdleTimeouts = 10;

// What a client gets beyond the timeout, for moving that many bytes: 64 KB/s.
inline Clock::duration AllowanceFor(size_t bytes) {
  return std::chrono::nanoseconds(15'625) * bytes;
}

// A flag of 0 asks for as many as the CPU budget has.
inline int64_t NetworkThreads(int64_t flag) {
  const int64_t budget = GetSystemInfo().threads;
  return flag > 0 ? std::min(flag, budget) : budget;
}

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_NET_TRANSPORT_H_
