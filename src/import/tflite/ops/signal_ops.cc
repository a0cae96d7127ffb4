// The custom ops for sound and for rotated activations that LiteRT registers by itself.

#include <bit>
#include <cmath>
#include <vector>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "import/tflite/ops/op_table.h"

namespace infer::tflite {
namespace {

Expr ImportSpectrogram(const OpCall& c) {
  return c.AsTensorFlow(c.name(), {c[0]},
                        {{"window_size", c.Int("window_size")},
                         {"stride", c.Int("stride")},
                         {"magnitude_squared", c.Flag("magnitude_squared")}})[0];
}

// LiteRT reads the limits as integers.
Expr ImportMfcc(const OpCall& c) {
  Options attributes;
  for (const char* name : {"lower_frequency_limit", "upper_frequency_limit"})
    attributes[name] = std::trunc(c.Real(name));
  for (const char* name : {"filterbank_channel_count", "dct_coefficient_count"})
    attributes[name] = c.Int(name);
  return c.AsTensorFlow(c.name(), {c[0], AsScalar(c[1])}, attributes)[0];
}

// A large Hadamard matrix is the Kronecker product of small ones.
Expr ImportHadamardRotation(const OpCall& c) {
  constexpr int64_t kLargestFactor = 64;
  const int64_t size = c.Int("hadamard_size");
  if (size < 1 || !std::has_single_bit(static_cast<uint64_t>(size)))
    return c.Fail(Invalid("its size, ", size, ", is no power of 2"));
  c.IntList("random_binary_vector");  // LiteRT does not apply it either.
  Expr x = c[0];
  for (int64_t done = 1, count = 0; done < size; done *= count) {
    count = std::min(size / done, kLargestFactor);
    std::vector<float> signs(count * count, 1 / std::sqrt(static_cast<float>(count)));
    for (size_t i = 0; i < signs.size(); ++i)
      signs[i] *= std::popcount(i / count & i % count) % 2 == 0 ? 1 : -1;
    const Expr matrix(c.builder(), c.builder().Constant(Tensor::Copy(signs, {count, count})));
    x = done == 1 ? MatMul(ReshapeDims(x, {-1, count}), matrix)
                  : MatMul(matrix, ReshapeDims(x, {-1, count, done}));
  }
  return Reshape(x, ShapeOf(c[0]));
}

constexpr OpRule kSignalRules[] = {
    {"AudioSpectrogram", ImportSpectrogram},
    {"Mfcc", ImportMfcc},
    {"aeq.hadamard_rotation", ImportHadamardRotation},
};

}  // namespace

std::span<const OpRule> SignalRules() { return kSignalRules; }

}  // namespace infer::tflite
