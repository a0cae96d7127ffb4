#include "tests/support/tensors.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/elements.h"
#include "base/errors.h"

namespace infer::test {
namespace {

uint64_t Seed() {
  const char* text = std::getenv("INFER_TEST_SEED");
  return text != nullptr ? std::strtoull(text, nullptr, 10) : 1;
}

}  // namespace

Random::Random() : engine_(Seed()), trace_(__FILE__, __LINE__, Cat("INFER_TEST_SEED=", Seed())) {}

int64_t Random::Int(int64_t low, int64_t high) {
  return std::uniform_int_distribution<int64_t>(low, high)(engine_);
}

bool Random::Chance(double probability) {
  return std::bernoulli_distribution(probability)(engine_);
}

std::vector<float> Random::Floats(size_t count, float low, float high) {
  std::vector<float> values(count);
  std::uniform_real_distribution<float> distribution(low, high);
  for (float& value : values) value = distribution(engine_);
  return values;
}

Tensor Random::Uniform(const Shape& shape, float low, float high) {
  return Tensor::Copy(Floats(Count(shape), low, high), shape).value();
}

Tensor MakeTensor(ElementType type, const Shape& shape, const std::vector<double>& values) {
  Tensor tensor = Tensor::Allocate(type, {values.size()}).value();
  for (int64_t i = 0; i < std::ssize(values); ++i)
    StoreReal(type, tensor.mutable_data(), i, values[i]);
  return tensor.Reshaped(shape).value();
}

Tensor F32(const Shape& shape, const std::vector<double>& values) {
  return MakeTensor(ElementType::kF32, shape, values);
}

Tensor I64(const Shape& shape, const std::vector<int64_t>& values) {
  return Tensor::Copy(values, shape).value();
}

std::vector<double> ValuesOf(const TensorView& tensor) {
  std::vector<double> values(tensor.size);
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = LoadReal(tensor.type, tensor.data, i);
  return values;
}

testing::AssertionResult Close(const TensorView& actual, const TensorView& expected,
                               double tolerance) {
  if (actual.type != expected.type || !std::ranges::equal(actual.shape, expected.shape)) {
    return testing::AssertionFailure() << Cat("got ", actual.type, Shape(actual.shape),
                                              ", expected ", expected.type, Shape(expected.shape));
  }
  const std::vector<double> got = ValuesOf(actual);
  const std::vector<double> wanted = ValuesOf(expected);
  double largest = 0;
  for (const double value : wanted) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  const double allowed = IsFloat(actual.type) ? tolerance * largest + 1e-6 : 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    if (std::abs(got[i] - wanted[i]) <= allowed) continue;
    return testing::AssertionFailure()
           << Cat("element ", i, " of ", Shape(actual.shape), " is ", got[i], ", expected ",
                  wanted[i], " within ", allowed);
  }
  return testing::AssertionSuccess();
}

}  // namespace infer::test
