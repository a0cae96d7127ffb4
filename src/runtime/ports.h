#ifndef INFER_SRC_RUNTIME_PORTS_H_
#define INFER_SRC_RUNTIME_PORTS_H_

#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "infer/port.h"

namespace infer {

// The port's position, or -1.
inline int FindPort(std::span<const PortInfo> ports, Port port) {
  if (port.by_index()) {
    return port.index() >= 0 && port.index() < std::ssize(ports) ? static_cast<int>(port.index())
                                                                 : -1;
  }
  for (int i = 0; i < std::ssize(ports); ++i) {
    if (ports[i].name == port.name()) return i;
  }
  return -1;
}

// Lists the names that there are. `kind` is "input" or "output".
absl::Status NoSuchPort(std::span<const PortInfo> ports, Port port, std::string_view kind);

// Checks `shape` against what the model declares, and gives its element count.
absl::StatusOr<int64_t> CheckShape(const PortInfo& input, const Shape& shape);

// The shape that `size` elements must have as this input, which is `present` now if that is not
// null.
absl::StatusOr<Shape> ShapeFromSize(const PortInfo& input, size_t size, const Shape* present);

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_PORTS_H_
