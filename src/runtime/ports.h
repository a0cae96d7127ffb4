#ifndef INFER_SRC_RUNTIME_PORTS_H_
#define INFER_SRC_RUNTIME_PORTS_H_

#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "infer/port.h"

namespace infer {

// A model's inputs or its outputs. It can be moved, but not copied.
class PortList {
 public:
  PortList() = default;
  explicit PortList(std::vector<PortInfo> ports);
  PortList(PortList&&) = default;
  PortList& operator=(PortList&&) = default;

  std::span<const PortInfo> all() const { return ports_; }

  // The port's position, or -1.
  int Find(Port port) const {
    if (port.by_index()) {
      return port.index() >= 0 && port.index() < std::ssize(ports_) ? static_cast<int>(port.index())
                                                                    : -1;
    }
    if (!by_name_.empty()) return LookUp(port.name());
    for (int i = 0; i < std::ssize(ports_); ++i) {
      if (ports_[i].name == port.name()) return i;
    }
    return -1;
  }

 private:
  int LookUp(std::string_view name) const;

  std::vector<PortInfo> ports_;
  std::unordered_map<std::string_view, int> by_name_;  // Empty for a few, where a scan is quicker.
};

// Lists the names that there are. `kind` is "input" or "output".
absl::Status NoSuchPort(std::span<const PortInfo> ports, Port port, std::string_view kind);

// Fails unless both lists have the same names, types and shapes, in the same order.
absl::Status CheckSamePorts(std::span<const PortInfo> ports, std::span<const PortInfo> others,
                            std::string_view kind);

// Checks `shape` against what the model declares, and gives its element count.
absl::StatusOr<int64_t> CheckShape(const PortInfo& input, const Shape& shape);

// The shape that `size` elements must have as this input, which is `present` now if that is not
// null.
absl::StatusOr<Shape> ShapeFromSize(const PortInfo& input, size_t size, const Shape* present);

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_PORTS_H_
