#ifndef INFER_TESTS_SUPPORT_TENSORS_H_
#define INFER_TESTS_SUPPORT_TENSORS_H_

#include <cstdint>
#include <random>
#include <span>
#include <string>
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
Tensor StringTensor(const Shape& shape, const std::vector<std::string>& values);

std::vector<double> ValuesOf(const TensorView& tensor);

// An error that does not shrink with the element. Whoever grants one says why.
struct Allowance {
  double amount = 0;
  // If given, each element gets `amount` times the size of its own terms; see terms.h.
  Tensor terms;
};

// Type and shape match, NaN and infinity are in the same places, and each other value is off by at
// most `relative` times its own expected size, plus the allowance. `relative` is not for integers.
// Unless it is 0, a result next to f32's denormals may be flushed to zero, as it is in a Run.
testing::AssertionResult Close(const TensorView& actual, const TensorView& expected,
                               double relative = 1e-5, const Allowance& allowance = {});

}  // namespace infer::test

#endif  // INFER_TESTS_SUPPORT_TENSORS_H_
