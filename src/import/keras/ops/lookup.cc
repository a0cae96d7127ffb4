#include "import/keras/ops/lookup.h"

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/categories.h"
#include "import/kit/name_list.h"
#include "import/kit/strings.h"

namespace infer::keras {

TokenLookup::TokenLookup(const LayerCall& call)
    : call_(call),
      mode_(call.Text("output_mode", "int")),
      vocabulary_(ReadVocabulary(call, gives_ids())),
      depth_(vocabulary_.size()) {
  const int64_t most = call.Integer("max_tokens", depth_);
  if (call.Flag("pad_to_max_tokens")) depth_ = most;
  if (call.Flag("sparse")) call.Refuse(Unsupported("a sparse result"));
  if (const auto method = call.Text("oov_method", "floormod");
      !IsOneOf(method, "floormod farmhash")) {
    call.Refuse(Unsupported("the oov_method '", method, "'"));
  }
  call.Integers("salt");  // It matters only with several places for unknown tokens.
}

Expr TokenLookup::UnknownIds(Expr tokens) const {
  Builder& b = call_.builder();
  const int64_t count = vocabulary_.unknown_count();
  const Expr first = IntConstant(b, vocabulary_.first_unknown);
  if (count <= 1) return first;
  const bool hashes = IsString(tokens.type()) || call_.Text("oov_method") == "farmhash";
  return first +
         (hashes ? SaltedBuckets(call_, tokens, count) : Mod(tokens, IntConstant(b, count)));
}

Expr TokenLookup::Ids(Expr tokens) const {
  Builder& b = call_.builder();
  if (IsString(tokens.type()) != IsString(vocabulary_.type)) {
    return call_.Refuse(Invalid("it cannot look up ", ToString(tokens.fact())));
  }
  tokens = Cast(tokens, vocabulary_.type);
  const auto index = IndexOfKeys(vocabulary_.known);
  if (index == nullptr) return {b, kNoValue};
  const Expr places = PositionsIn(index, tokens);
  Expr unknown = Less(places, 0);
  Expr ids = Select(unknown, UnknownIds(tokens), places + IntConstant(b, vocabulary_.first_known));
  if (vocabulary_.mask_token) {
    const Expr counts = Not(Equal(tokens, vocabulary_.mask_token));
    ids = Where(counts, ids, gives_ids() ? 0 : -1);
    unknown = And(unknown, counts);
  }
  if (vocabulary_.unknown_count() > 0) return ids;
  return Require(Not(unknown), ids, "a token is not in the vocabulary, and num_oov_indices is 0");
}

Expr TokenLookup::Tokens(Expr ids) const {
  Builder& b = call_.builder();
  if (!gives_ids() || !vocabulary_.unknown_token) {
    return call_.Refuse(Invalid("with invert it needs the output_mode 'int' and an oov_token"));
  }
  ids = Cast(ids, ElementType::kI64);
  const Expr first = IntConstant(b, vocabulary_.first_known);
  const Expr known = And(LessOrEqual(first, ids), Less(ids, IntConstant(b, vocabulary_.size())));
  const Expr pool = Concat({vocabulary_.known, Unsqueeze(vocabulary_.unknown_token, {0})}, 0);
  const Expr tokens = Gather(pool, Where(known, Max(ids, 0) - first, -1));
  return vocabulary_.mask_token ? Select(Equal(ids, 0), vocabulary_.mask_token, tokens) : tokens;
}

// A list that leaves out the special tokens gives them its mean.
Expr TokenLookup::IdfWeights(ElementType type) const {
  const Json& listed = call_.Option("idf_weights");
  if (const Expr saved = call_.StoredWeight("idf_weights")) return Cast(saved, type);
  if (listed.is_null()) return call_.Refuse(Invalid("the file lacks its idf_weights"));
  Builder& b = call_.builder();
  Expr weights = ConstantIn(b, listed, ElementType::kF64);
  if (std::ssize(listed) != vocabulary_.size()) {
    const Expr mean = Reduce(op::ReduceKind::kMean, weights, {0}, false);
    weights = Concat({Fill(mean, {vocabulary_.first_known}), weights}, 0);
  }
  return Cast(PadAxis(weights, 0, 0, depth_ - vocabulary_.size()), type);
}

Value TokenLookup::Encoded(Expr ids) const {
  if (depth_ < vocabulary_.size()) {
    return {call_.Refuse(Invalid("its ", vocabulary_.size(), " tokens are over max_tokens"))};
  }
  const bool keras3 = call_.translation().keras3;
  const bool weighs = IsOneOf(mode_, "tf_idf tf-idf");
  // Keras 3 takes no notice of the policy. Keras 2 reads a type that old files give as none.
  ElementType type = weighs ? ElementType::kF32 : ElementType::kI64;
  if (!keras3) type = call_.DeclaredType(ElementType::kF32);
  if (!keras3 && type == ElementType::kI64 && !IsString(vocabulary_.type)) type = ElementType::kF32;
  const ElementType wide = IsFloat(type) && type != ElementType::kF64 ? ElementType::kF32 : type;
  const Expr depth = IntsConstant(call_.builder(), {depth_});
  Expr y = EncodedCategories(call_, weighs ? "count" : mode_, ids, depth, wide);
  if (weighs) y = y * Reshape(IdfWeights(wide), depth);
  return {Cast(y, type), {}, IsFloat(type) ? y : Expr()};
}

Expr SaltedBuckets(const LayerCall& c, Expr x, int64_t buckets) {
  const Ints salt = c.Integers("salt");
  if (salt.size() > 2) return c.Refuse(Invalid("the salt cannot be ", salt));
  op::text::Hash hash;
  if (!salt.empty()) {
    hash = {op::text::Hash::Kind::kSip,
            {static_cast<uint64_t>(salt.front()), static_cast<uint64_t>(salt.back())}};
  }
  return HashToBuckets(IsString(x.type()) ? x : AsDecimal(x), hash, buckets);
}

}  // namespace infer::keras
