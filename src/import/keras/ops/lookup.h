#ifndef INFER_SRC_IMPORT_KERAS_OPS_LOOKUP_H_
#define INFER_SRC_IMPORT_KERAS_OPS_LOOKUP_H_

#include <string_view>

#include "import/keras/ops/layer_call.h"
#include "import/keras/ops/vocabulary.h"

namespace infer::keras {

// What StringLookup, IntegerLookup and TextVectorization do with tokens.
class TokenLookup {
 public:
  explicit TokenLookup(const LayerCall& call);

  // Whether the output_mode is "int", so that ids are the result.
  bool gives_ids() const { return mode_ == "int"; }
  // As i64. A mask that has no number gives -1.
  Expr Ids(Expr tokens) const;
  Expr Tokens(Expr ids) const;
  // For the other modes.
  Value Encoded(Expr ids) const;

 private:
  Expr UnknownIds(Expr tokens) const;
  Expr IdfWeights(ElementType type) const;

  const LayerCall& call_;
  std::string_view mode_;
  Vocabulary vocabulary_;
  int64_t depth_;
};

// The i64 hashes of strings, or of integers in decimal, under the layer's salt if it has one.
Expr SaltedBuckets(const LayerCall& c, Expr x, int64_t buckets);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_LOOKUP_H_
