#ifndef INFER_SRC_RUNTIME_DECODER_MODELS_H_
#define INFER_SRC_RUNTIME_DECODER_MODELS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "infer/model.h"
#include "infer/session_options.h"
#include "runtime/position_tables.h"

namespace infer {

// A decoder as models of one sequence, which share its weights.
struct DecoderModels {
  struct Cache {
    Shape empty;
    int axis = -1;  // That of the tokens. State without one starts as zeros.
  };

  // Fails if the model is no decoder.
  static absl::StatusOr<DecoderModels> Of(const Model& model, int64_t max_tokens);

  // The inputs of `step`: those that a user feeds, the encoder's keys and values, and then these.
  int tokens_input() const { return fed + encoder_caches; }  // i64[new tokens]
  int past_input() const { return tokens_input() + 1; }      // u8[tokens held], for its size alone.
  int cache_input(size_t index) const { return past_input() + 1 + static_cast<int>(index); }
  // The shapes of those last ones.
  ShapeSet ShapesFor(int64_t tokens, int64_t past) const;

  // Its outputs are the last token's logits, and then each cache.
  Model step;
  // For a merged file: from the inputs that a user feeds to the encoder's keys and values.
  std::optional<Model> projection;
  int fed = 0;
  int encoder_caches = 0;
  std::vector<Cache> caches;
  int64_t vocabulary = 0;
  // Otherwise it was traced with one token, and so lacks a mask that hides later ones.
  bool takes_several = true;
  PositionTables tables;
};

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_DECODER_MODELS_H_
