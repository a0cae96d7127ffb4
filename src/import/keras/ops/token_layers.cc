// Layers that number strings and integers: by a vocabulary, or by their hashes.

#include <string_view>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/categories.h"
#include "import/keras/ops/layer_call.h"
#include "import/keras/ops/lookup.h"
#include "import/keras/ops/text_vectorization.h"
#include "import/kit/strings.h"

namespace infer::keras {
namespace {

Values LookupLayer(const LayerCall& c) {
  const TokenLookup lookup(c);
  const Expr x = c.uncast_input().x;
  const ElementType token_type = c.type() == "StringLookup"
                                     ? ElementType::kString
                                     : c.Type(c.Keyword("vocabulary_dtype"), ElementType::kI64);
  const ElementType id_type =
      c.translation().keras3 ? ElementType::kI64 : c.DeclaredType(ElementType::kI64);
  if (c.Flag("invert")) return {{Cast(lookup.Tokens(Cast(x, id_type)), token_type)}};
  const Expr ids = lookup.Ids(IsString(token_type) ? x : Cast(x, token_type));
  return {lookup.gives_ids() ? Value{Cast(ids, id_type)} : lookup.Encoded(ids)};
}

Values EncodedBins(const LayerCall& c, Expr ids, int64_t bins) {
  if (c.Text("output_mode", "int") != "int") {
    return {InVariableType(c, EncodedCategories(c, ids, IntsConstant(c.builder(), {bins})))};
  }
  c.Flag("sparse");
  const ElementType type = c.DeclaredType(ElementType::kI64);
  return {{Cast(ids, IsFloat(type) && !c.translation().keras3 ? ElementType::kI64 : type)}};
}

Values HashingLayer(const LayerCall& c) {
  Expr x = c.uncast_input().x;
  const ElementType type = x.type();
  if (type == ElementType::kBool) return {{c.Refuse(Unsupported("hashing bools"))}};
  // Keras 3 takes off a last axis of length 1 here, and may take off another when it encodes.
  if (c.translation().keras3 && c.Text("output_mode") == "one_hot" && x.fact().dim(-1) == 1) {
    x = Squeeze(x, {-1});
  }
  const int64_t bins = c.Integer("num_bins", 0);
  const Json& mask_value = c.Option("mask_value");
  const bool masks = !mask_value.is_null() && bins > 1;
  const Expr keys = IsString(type) ? x : Cast(x, ElementType::kI64);
  const Expr ids = SaltedBuckets(c, IsFloat(type) ? keys : x, masks ? bins - 1 : bins);
  if (!masks) return EncodedBins(c, ids, bins);
  const Expr masked = IsFloat(type) ? Equal(x, c.Number("mask_value", 0))
                                    : Equal(keys, TokenIn(c, mask_value, keys.type()));
  return EncodedBins(c, Where(Not(masked), ids + 1, 0), bins);
}

Values HashedCrossingLayer(const LayerCall& c) {
  constexpr int64_t kTensorFlowsKey = 0xdecafcaffe;
  const int64_t bins = c.Integer("num_bins", 0);
  if (bins < 1) return {{c.Refuse(Invalid("num_bins cannot be ", bins))}};
  const int rank = RankOf(c.uncast_input().x);
  Exprs fingerprints;
  for (size_t i = 0; i < c.input_count(); ++i) {
    const Expr x = c.uncast_input(i).x;
    if ((!IsString(x.type()) && !IsInteger(x.type())) || RankOf(x) != rank || rank > 2 ||
        (rank == 2 && x.fact().dim(1) != 1)) {
      return {{c.Refuse(Invalid("it crosses columns of strings or integers of one shape, not ",
                                ToString(x.fact())))}};
    }
    fingerprints.push_back(FingerprintsOf(x));
  }
  return EncodedBins(c, CrossToBuckets(c.builder(), fingerprints, kTensorFlowsKey, bins), bins);
}

constexpr LayerRule kTokenRules[] = {
    {"HashedCrossing", HashedCrossingLayer},
    {"Hashing", HashingLayer},
    {"IntegerLookup StringLookup", LookupLayer},
    {"TextVectorization", TextVectorizationLayer},
};

}  // namespace

std::span<const LayerRule> TokenRules() { return kTokenRules; }

}  // namespace infer::keras
