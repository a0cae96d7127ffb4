#include "runtime/size_box.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "base/errors.h"

namespace infer {
namespace {

std::vector<int64_t> SomeUpTo(int64_t bound, int64_t count) {
  std::set<int64_t, std::greater<>> numbers;
  const auto add = [&](int64_t number) {
    if (number >= 0 && number <= bound && std::ssize(numbers) < count) numbers.insert(number);
  };
  for (const int64_t number : Ints{bound, 0, 1, 2, bound - 1, 3}) add(number);
  for (int64_t number = 0; number < (count > bound ? count : count / 3); ++number) add(number);
  for (int64_t power = 4; power <= bound; power *= 2) add(power);
  for (int64_t power = 2; power <= bound; power *= 2) add(3 * power);
  // Steps of the golden ratio leave no wide gap, and fall on every remainder.
  for (int64_t i = 1; i <= 2 * count; ++i) {
    const double place = std::fmod(static_cast<double>(i) * 0.6180339887498949, 1);
    add(static_cast<int64_t>(place * (i % 2 == 0 ? place : 1) * static_cast<double>(bound)));
  }
  return {numbers.begin(), numbers.end()};
}

// Points at which one variable is the sum of two others, as a decoder's mask is as long as its past
// and its new tokens. A grid with gaps meets hardly any.
void VisitSums(const std::vector<int64_t>& bounds, int64_t most_points,
               absl::FunctionRef<bool(std::span<const int64_t>)> visit) {
  for (size_t sum = 0; sum < bounds.size(); ++sum) {
    for (size_t a = 0; a < bounds.size(); ++a) {
      for (size_t b = a + 1; b < bounds.size(); ++b) {
        if (sum == a || sum == b || bounds[sum] < std::max(bounds[a], bounds[b])) continue;
        std::vector<int64_t> others = bounds;
        others[sum] = 0;
        SizeGrid(others, most_points).ForEach([&](std::span<const int64_t> given) {
          Ints point(given);
          point[sum] = std::min(point[a] + point[b], bounds[sum]);
          point[point[a] > point[b] ? a : b] -= point[a] + point[b] - point[sum];
          return visit(point);
        });
      }
    }
  }
}

}  // namespace

SizeGrid::SizeGrid(std::span<const int64_t> bounds, int64_t most_points) : lists_(bounds.size()) {
  constexpr int64_t kFewest = 6;
  std::vector<size_t> order(bounds.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(bounds[i], i); });
  auto left = static_cast<double>(most_points);
  for (size_t done = 0; done < order.size(); ++done) {
    const double share = std::pow(left, 1 / static_cast<double>(order.size() - done));
    const int64_t bound = bounds[order[done]];
    const int64_t count = std::min(std::max(static_cast<int64_t>(share), kFewest), bound + 1);
    lists_[order[done]] = SomeUpTo(bound, count);
    has_gaps_ |= count <= bound;
    left /= static_cast<double>(count);
  }
}

int64_t SizeGrid::points() const {
  int64_t points = 1;
  for (const std::vector<int64_t>& list : lists_) points *= std::ssize(list);
  return points;
}

void SizeGrid::ForEach(absl::FunctionRef<bool(std::span<const int64_t>)> visit) const {
  std::vector<int64_t> point(lists_.size());
  for (int64_t index = 0, end = points(); index < end; ++index) {
    int64_t rest = index;
    for (size_t i = 0; i < lists_.size(); rest /= std::ssize(lists_[i++]))
      point[i] = lists_[i][rest % std::ssize(lists_[i])];
    if (!visit(point)) return;
  }
}

SizeBox::SizeBox(std::vector<Fact> inputs) : largest_(std::move(inputs)) {
  for (const Fact& fact : largest_) least_.push_back(fact.shape);
}

void SizeBox::Bound(int input, const PortInfo& port, const Shape& most) {
  largest_[input] = Fact::Of(port.type, most);
  least_[input] = most;
  for (int axis = 0; axis < most.rank(); ++axis) {
    if (port.shape && (*port.shape)[axis] != kUnknownDim) continue;
    least_[input][axis] = 0;
    open_.push_back({input, axis});
  }
}

bool SizeBox::Holds(int input, const Shape& shape) const {
  return std::ranges::equal(least_[input], shape, std::less_equal()) &&
         std::ranges::equal(shape, largest_[input].shape, std::less_equal());
}

bool SizeBox::operator==(const SizeBox& other) const {
  return least_ == other.least_ &&
         std::ranges::equal(largest_, other.largest_, {}, &Fact::shape, &Fact::shape);
}

std::vector<Fact> SizeBox::Ones() const {
  std::vector<Fact> facts = largest_;
  for (const auto [input, axis] : open_)
    facts[input].shape[axis] = std::min<int64_t>(facts[input].shape[axis], 1);
  return facts;
}

absl::Status SizeBox::Visit(
    std::span<const SharedDim> shared, int64_t most_points,
    absl::FunctionRef<bool(const std::vector<Fact>&, int64_t)> visit) const {
  // Each variable may be 0, 1 or more, and each such mix may need a plan.
  constexpr size_t kMostVariables = 4;
  const auto bound_of = [&](size_t i) { return largest_[open_[i].input].shape[open_[i].axis]; };
  const auto place = [&](int input, int axis) {
    return static_cast<size_t>(std::ranges::find(open_, Axis{input, axis}) - open_.begin());
  };
  // For each open dimension, the first that is always equal to it. Past them all is for a fixed
  // one.
  std::vector<size_t> leaders(open_.size() + 1);
  std::iota(leaders.begin(), leaders.end(), 0);
  for (const auto& [input, axis] : shared) {
    const auto [low, high] =
        std::minmax({leaders[place(input[0], axis[0])], leaders[place(input[1], axis[1])]});
    high == open_.size() ? std::ranges::replace(leaders, low, high)
                         : std::ranges::replace(leaders, high, low);
  }
  const auto count_apart = [&] { return std::set(leaders.begin(), leaders.end()).size() - 1; };
  for (size_t i = 0; i < open_.size() && count_apart() >= kMostVariables; ++i) {
    if (const size_t leader = leaders[i]; bound_of(i) <= 1)
      std::ranges::replace(leaders, leader, open_.size());
  }
  const bool ties_by_bound = count_apart() > kMostVariables;
  std::map<int64_t, size_t> variables;  // By leader, or else by bound.
  std::vector<int64_t> bounds;
  std::vector<std::pair<Axis, size_t>> followers;
  for (size_t i = 0; i < open_.size(); ++i) {
    if (leaders[i] == open_.size()) continue;
    const int64_t key = ties_by_bound ? bound_of(i) : static_cast<int64_t>(leaders[i]);
    const auto [variable, is_new] = variables.try_emplace(key, bounds.size());
    if (is_new) bounds.push_back(bound_of(i));
    followers.emplace_back(open_[i], variable->second);
  }
  if (bounds.size() > kMostVariables) {
    return Unsupported("SessionOptions::max_shapes has ", bounds.size(),
                       " dimensions that can change apart, and the most is ", kMostVariables);
  }
  const SizeGrid grid(bounds, most_points);
  std::vector<Fact> facts = largest_;
  bool goes_on = true;
  const auto visit_point = [&, points = grid.points()](std::span<const int64_t> point) {
    for (const auto& [open, variable] : followers)
      facts[open.input].shape[open.axis] = point[variable];
    return goes_on = goes_on && visit(facts, points);
  };
  grid.ForEach(visit_point);
  if (grid.has_gaps()) VisitSums(bounds, most_points / 4, visit_point);
  return absl::OkStatus();
}

}  // namespace infer
