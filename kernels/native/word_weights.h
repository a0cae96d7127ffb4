#ifndef INFER_KERNELS_NATIVE_WORD_WEIGHTS_H_
#define INFER_KERNELS_NATIVE_WORD_WEIGHTS_H_

#include <memory>
#include <vector>

#include "base/panel_matrix.h"
#include "kernels/kernel.h"

namespace infer {

// What one 32-bit word of a narrow product holds. See simd/narrow_tiles.h.
enum class Word : uint8_t { kBytes, kShorts, kBf16 };

constexpr int64_t ChannelsIn(Word word) { return word == Word::kBytes ? 4 : 2; }

// A NarrowLinear's weights, less their zero points. Each tap's channels are padded with zeros to
// whole words.
struct WordWeights {
  Word word = Word::kBf16;
  PanelMatrix panels;
  std::vector<int32_t> sums;  // Of each column, for integers.
};

// Integer weights come as bytes if the CPU multiplies those and they fit.
absl::StatusOr<std::shared_ptr<const WordWeights>> WordWeightsOf(const KernelRequest& request,
                                                                 const PlainLayout& layout);

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_WORD_WEIGHTS_H_
