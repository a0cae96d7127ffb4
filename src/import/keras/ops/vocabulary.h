#ifndef INFER_SRC_IMPORT_KERAS_OPS_VOCABULARY_H_
#define INFER_SRC_IMPORT_KERAS_OPS_VOCABULARY_H_

#include <cstdint>

#include "import/keras/ops/layer_call.h"

namespace infer::keras {

// How a lookup numbers its tokens: first the mask, then the places for unknown ones, then the
// known.
struct Vocabulary {
  ElementType type = ElementType::kString;  // Or i64.
  // Scalars, which are left out for None.
  Expr mask_token;
  Expr unknown_token;
  int64_t first_unknown = 0;  // The mask has a number only where the results are numbers.
  int64_t first_known = 0;
  Expr known;

  int64_t unknown_count() const { return first_known - first_unknown; }
  int64_t size() const { return first_known + known.fact().dim(0); }
};

// Of a StringLookup, an IntegerLookup or a TextVectorization: from its options, from the archive's
// assets, or from a file that it names.
Vocabulary ReadVocabulary(const LayerCall& c, bool numbers);

// A string or an i64 scalar. Left out for None.
Expr TokenIn(const LayerCall& c, const Json& value, ElementType type);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_VOCABULARY_H_
