#include "tests/support/tensors.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "base/strings.h"

namespace infer::test {
namespace {

uint64_t Seed() {
  const char* text = std::getenv("INFER_TEST_SEED");
  return text != nullptr ? std::strtoull(text, nullptr, 10) : 1;
}

// A double would round the largest integers.
long double ExactlyAt(const TensorView& tensor, int64_t index) {
  if (tensor.type == ElementType::kI64) return static_cast<const int64_t*>(tensor.data)[index];
  if (tensor.type == ElementType::kU64) return static_cast<const uint64_t*>(tensor.data)[index];
  return LoadReal(tensor.type, tensor.data, index);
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

Tensor StringTensor(const Shape& shape, const std::vector<std::string>& values) {
  return Tensor::Copy(values, shape).value();
}

std::vector<double> ValuesOf(const TensorView& tensor) {
  std::vector<double> values(tensor.size);
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = LoadReal(tensor.type, tensor.data, i);
  return values;
}

testing::AssertionResult Close(const TensorView& actual, const TensorView& expected,
                               double relative, const Allowance& allowance) {
  if (actual.type != expected.type || !std::ranges::equal(actual.shape, expected.shape)) {
    return testing::AssertionFailure() << Cat("got ", actual.type, Shape(actual.shape),
                                              ", expected ", expected.type, Shape(expected.shape));
  }
  if (allowance.terms && allowance.terms.size() != expected.size)
    return testing::AssertionFailure() << "the terms are those of another tensor";
  for (size_t i = 0; IsString(actual.type) && i < actual.size; ++i) {
    const std::string_view got = StringsAt(actual.data, actual.size)[i];
    const std::string_view wanted = StringsAt(expected.data, expected.size)[i];
    if (got != wanted)
      return testing::AssertionFailure()
             << "element " << i << " is '" << got << "', expected '" << wanted << "'";
  }
  const bool real = IsFloat(actual.type);
  const double flushed = relative > 0 ? 2.0 * std::numeric_limits<float>::min() : 0;
  for (int64_t i = 0; std::cmp_less(i, actual.size); ++i) {
    const long double got = ExactlyAt(actual, i);
    const long double wanted = ExactlyAt(expected, i);
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    const long double allowed =
        allowance.amount * (allowance.terms ? RealAt(allowance.terms, i) : 1) +
        (real ? relative * std::abs(wanted) + flushed : 0);
    if (std::isfinite(allowed) && std::abs(got - wanted) <= allowed) continue;
    return testing::AssertionFailure()
           << "element " << i << " of " << ToString(Shape(actual.shape)) << " is " << got
           << ", expected " << wanted << " within " << static_cast<float>(allowed);
  }
  return testing::AssertionSuccess();
}

}  // namespace infer::test
