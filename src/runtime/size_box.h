#ifndef INFER_RUNTIME_SIZE_BOX_H_
#define INFER_RUNTIME_SIZE_BOX_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "infer/port.h"
#include "ops/fact.h"

namespace infer {

// Two dimensions of two inputs that the model calls by the same name.
struct SharedDim {
  int input[2];
  int axis[2];
};

// A list of numbers for each of several variables, all of whose combinations are to be tried.
class SizeGrid {
 public:
  // Every number from each bound down to 0, if that makes no more than `most_points` combinations.
  // Otherwise it has the smallest, the largest, the round ones and a spread of the others.
  SizeGrid(std::span<const int64_t> bounds, int64_t most_points);

  int64_t points() const;
  bool has_gaps() const { return has_gaps_; }
  // The bounds come first. It stops when `visit` gives false.
  void ForEach(absl::FunctionRef<bool(std::span<const int64_t>)> visit) const;

 private:
  std::vector<std::vector<int64_t>> lists_;
  bool has_gaps_ = false;
};

// Shapes of a session's inputs that go together: for each input one shape, or all up to a bound.
class SizeBox {
 public:
  explicit SizeBox(std::vector<Fact> inputs);
  // Lets each dimension that `port` leaves open be anything up to that of `most`.
  void Bound(int input, const PortInfo& port, const Shape& most);

  const std::vector<Fact>& largest() const { return largest_; }
  bool is_bounded() const { return !open_.empty(); }
  bool Holds(int input, const Shape& shape) const;
  bool operator==(const SizeBox& other) const;

  // Calls `visit` with the shapes of each point of a grid and with the number of points, until it
  // gives false.
  absl::Status Visit(std::span<const SharedDim> shared, int64_t most_points,
                     absl::FunctionRef<bool(const std::vector<Fact>&, int64_t)> visit) const;
  // The point at which every open dimension is 1, where its bound allows that.
  std::vector<Fact> Ones() const;

 private:
  struct Axis {
    int input;
    int axis;
    bool operator==(const Axis&) const = default;
  };

  std::vector<Fact> largest_;
  std::vector<Shape> least_;
  std::vector<Axis> open_;
};

}  // namespace infer

#endif  // INFER_RUNTIME_SIZE_BOX_H_
