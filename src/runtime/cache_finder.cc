#include "runtime/cache_finder.h"

#include <algorithm>
#include <limits>

namespace infer {
namespace {

constexpr int kMostAxes = std::numeric_limits<uint64_t>::digits;

}  // namespace

void CacheFinder::Add(const std::vector<Fact>& inputs, const std::vector<Fact>& outputs) {
  if (carried_.empty()) return;
  for (size_t i = 0; i < carried_.size(); ++i) {
    const Shape& before = inputs[carried_[i].input].shape;
    const Shape& after = outputs[carried_[i].output].shape;
    const Shape& most = box_.largest()[carried_[i].input].shape;
    for (int axis = 0; after.rank() == before.rank() && axis < std::min(after.rank(), kMostAxes);
         ++axis) {
      if (before[axis] == 0 && after[axis] > 0) growths_[i].from_empty |= uint64_t{1} << axis;
      if (after[axis] > most[axis]) growths_[i].past_bound |= uint64_t{1} << axis;
    }
  }
  if (state_sizes_outputs_) return;
  const auto others = [&](const std::vector<Fact>& facts, int Update::* port) {
    Ints sizes;
    for (int i = 0; i < std::ssize(facts); ++i) {
      if (std::ranges::count(carried_, i, port) == 0)
        sizes.insert(sizes.end(), facts[i].shape.begin(), facts[i].shape.end());
    }
    return sizes;
  };
  const Ints given = others(outputs, &Update::output);
  state_sizes_outputs_ =
      sizes_.try_emplace(others(inputs, &Update::input), given).first->second != given;
}

Ints CacheFinder::AxesOf(size_t index) const {
  const Growth& growth = growths_[index];
  const uint64_t bits = growth.past_bound | (state_sizes_outputs_ ? 0 : growth.from_empty);
  Shape empty = box_.largest()[carried_[index].input].shape;
  Ints axes;
  for (int axis = 0; axis < std::min(empty.rank(), kMostAxes); ++axis) {
    if ((bits >> axis & 1U) == 0) continue;
    axes.push_back(axis);
    empty[axis] = 0;
  }
  return box_.Holds(carried_[index].input, empty) ? axes : Ints();
}

}  // namespace infer
