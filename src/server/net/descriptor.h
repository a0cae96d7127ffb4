#ifndef INFER_SRC_SERVER_NET_DESCRIPTOR_H_
#define INFER_SRC_SERVER_NET_DESCRIPTOR_H_

#include <unistd.h>

#include <utility>

namespace infer::server {

// Owns a file descriptor, or none if it is negative.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.Release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  explicit operator bool() const { return fd_ >= 0; }
  int operator*() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_NET_DESCRIPTOR_H_
