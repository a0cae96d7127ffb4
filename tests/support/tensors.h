#ifndef INFER_TESTS_SUPPORT_TENSORS_H_
#define INFER_TESTS_SUPPORT_TENSORS_H_

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "gtest/gtest.h"
#include "infer/tensor.h"

namespace infer::test {

// Seeded from INFER_TEST_SEED, or 1. A failing check in its scope prints the seed.
class Random {
 public:
  Random();

  int64_t Int(int64_t low, int64_t high);  // Both included.
  bool Chance(double probability = 0.5);
  std::vector<float> Floats(size_t count, float low = -1, float high = 1);
  Tensor Uniform(const Shape& shape, float low = -1, float high = 1);

  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Int(0, std::ssize(choices) - 1)];
  }

 private:
  std::mt19937_64 engine_;
  testing::ScopedTrace trace_;
};

Tensor MakeTensor(ElementType type, const Shape& shape, const std::vector<double>& values);
Tensor F32(const Shape& shape, const std::vector<double>& values);
Tensor I64(const Shape& shape, const std::vector<int64_t>& values);
std::vector<double> ValuesOf(const TensorView& tensor);

// Type and shape match, NaN and infinity are in the same places, and no other value is further off
// than `tolerance` times the largest finite expected magnitude, plus 1e-6.
testing::AssertionResult Close(const TensorView& actual, const TensorView& expected,
                               double tolerance = 1e-5);

}  // namespace infer::test

#endif  // INFER_TESTS_SUPPORT_TENSORS_H_
