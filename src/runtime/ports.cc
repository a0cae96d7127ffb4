#include "runtime/ports.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/sizes.h"

namespace infer {

PortList::PortList(std::vector<PortInfo> ports) : ports_(std::move(ports)) {
  constexpr size_t kFew = 8;
  if (ports_.size() <= kFew) return;
  for (int i = 0; i < std::ssize(ports_); ++i) by_name_.emplace(ports_[i].name, i);
}

int PortList::LookUp(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : -1;
}

absl::Status NoSuchPort(std::span<const PortInfo> ports, Port port, std::string_view kind) {
  std::string names;
  for (const PortInfo& info : ports) names += Cat(names.empty() ? "'" : ", '", info.name, "'");
  return NotFound("the model has no ", kind, " ",
                  port.by_index() ? Cat(port.index()) : Cat("'", port.name(), "'"), "; it has ",
                  names.empty() ? "none" : names);
}

absl::Status CheckSamePorts(std::span<const PortInfo> ports, std::span<const PortInfo> others,
                            std::string_view kind) {
  const auto text = [](std::span<const PortInfo> list, size_t i) -> std::string {
    if (i >= list.size()) return "missing";
    return Cat("'", list[i].name, "' ", list[i].type,
               list[i].shape ? ToString(*list[i].shape) : "[...]");
  };
  for (size_t i = 0; i < std::max(ports.size(), others.size()); ++i) {
    if (i < std::min(ports.size(), others.size()) && ports[i].name == others[i].name &&
        ports[i].type == others[i].type && ports[i].shape == others[i].shape)
      continue;
    return Invalid("the new model must have the same ports, but its ", kind, " ", i, " is ",
                   text(others, i), " where the session's is ", text(ports, i));
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> CheckShape(const PortInfo& input, const Shape& shape) {
  const auto fits = [](int64_t declared, int64_t dim) {
    return declared == kUnknownDim || declared == dim;
  };
  if (input.shape && !std::ranges::equal(*input.shape, shape, fits)) {
    return Invalid("input '", input.name, "' takes the shape ", *input.shape, ", not ", shape);
  }
  absl::StatusOr<int64_t> count = CheckedCount(shape);
  if (!count.ok()) return Annotate(count.status(), Cat("input '", input.name, "'"));
  return count;
}

absl::StatusOr<Shape> ShapeFromSize(const PortInfo& input, size_t size, const Shape* present) {
  if (present != nullptr && std::cmp_equal(Count(*present), size)) return *present;
  if (!input.shape)
    return Invalid("input '", input.name, "' has no declared rank, so give a shape");
  Shape shape = *input.shape;
  const int64_t unknown = std::ranges::count(shape, kUnknownDim);
  if (unknown > 1) {
    return Invalid("input '", input.name, "' is ", shape,
                   ", with several unknown dimensions, so give a shape");
  }
  auto* const open = std::ranges::find(shape, kUnknownDim);
  if (unknown == 1) *open = 1;
  const auto known = static_cast<size_t>(Count(shape));
  if (unknown == 0 || known == 0 ? size != known : size % known != 0) {
    return Invalid("input '", input.name, "' is ", *input.shape, " and takes ",
                   unknown == 1 ? "a multiple of " : "", known, " elements, not ", size);
  }
  if (unknown == 1 && known > 0) *open = static_cast<int64_t>(size / known);
  return shape;
}

}  // namespace infer
