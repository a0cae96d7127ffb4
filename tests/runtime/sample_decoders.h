#ifndef INFER_TESTS_RUNTIME_SAMPLE_DECODERS_H_
#define INFER_TESTS_RUNTIME_SAMPLE_DECODERS_H_

#include <cstdint>
#include <string>

namespace infer::test {

// A decoder of two layers with seeded weights, as OnnxText: 4 heads of 16 in 2 groups. Every
// spelling of it has the same weights, and so the same logits.
struct SampleDecoder {
  static constexpr int64_t kVocabulary = 40;
  static constexpr int64_t kPositions = 400;

  enum class Spelling : uint8_t {
    kConcat,   // As Optimum writes it.
    kOneOp,    // As onnxruntime-genai does.
    kNoCache,  // It reads the whole sequence.
  };

  Spelling spelling = Spelling::kConcat;
  int64_t window = kPositions;
  float cap = 0;
  bool has_mask = true;  // Without one it is right for one new token alone.
  bool evicts = false;   // For kOneOp: `sliding_window_cache`.
  bool f16_cache = false;

  std::string Text() const;
};

}  // namespace infer::test

#endif  // INFER_TESTS_RUNTIME_SAMPLE_DECODERS_H_
