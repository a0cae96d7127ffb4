// The layers that are one matrix: Dense, EinsumDense and the embeddings.

#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/layer_weights.h"
#include "import/keras/ops/layer_call.h"
#include "import/keras/ops/quantization.h"
#include "import/kit/einsum.h"
#include "import/kit/idioms.h"

namespace infer::keras {
namespace {

Expr DenseLayer(const LayerCall& c) {
  const auto product = [&](Expr x, Expr kernel) {
    c.CheckSize("units", kernel.fact().dim(1));
    return MatMul(x, kernel);
  };
  const Shape shape = {c.input().x.fact().dim(-1), c.Integer("units", kUnknownDim)};
  return Activate(c, c.Option("activation"), Contracted(c, {product, {-1}, shape}));
}

Expr EinsumDenseLayer(const LayerCall& c) {
  const std::string equation(c.Text("equation"));
  c.Text("bias_axes");  // The bias has the shape for them.
  // The input, the kernel and the result, with a dot for an ellipsis.
  const std::vector<std::string> terms =
      absl::StrSplit(absl::StrReplaceAll(equation, {{"...", "."}, {"->", ","}, {" ", ""}}), ',');
  const int most = c.builder().budget().limits().max_rank + 1;
  if (terms.size() != 3 || std::ssize(terms[0]) > most || std::ssize(terms[1]) > most) {
    return c.Refuse(Invalid("its equation cannot be '", equation, "'"));
  }
  // Labels after an ellipsis count from the end.
  const auto axis_of = [](const std::string& term, char label) {
    const auto at = static_cast<int64_t>(term.find(label));
    return term.starts_with('.') ? at - std::ssize(term) : at;
  };
  const auto in_result = [&](char label) { return terms[2].find(label) != std::string::npos; };
  Ints summed;
  for (const char label : terms[0]) {
    if (!in_result(label)) summed.push_back(axis_of(terms[0], label));
  }
  // The option leaves out the batch axis and those of an ellipsis.
  const Ints declared = c.Integers("output_shape");
  Shape shape;
  for (const char label : terms[1]) {
    const int64_t axis = axis_of(terms[2], label);
    const int64_t index = axis < 0 ? axis + declared.rank() : axis - 1;
    const bool listed = index >= 0 && index < declared.rank();
    shape.push_back(!in_result(label) ? c.input().x.fact().dim(axis_of(terms[0], label))
                    : listed          ? declared[index]
                                      : kUnknownDim);
  }
  const auto product = [&](Expr x, Expr kernel) { return Einsum(equation, {x, kernel}); };
  return Activate(c, c.Option("activation"), Contracted(c, {product, summed, shape}));
}

// From features to a logit for each token.
Value ReversedEmbedding(const LayerCall& c, double cap, ElementType asked) {
  const ElementType type = QuantizationOf(c.layer()).empty() ? asked : c.policy_type();
  const LayerCall typed = c.Under(type);
  Expr y = EmbeddingLogits(typed, Cast(c.uncast_input().x, typed.real_type()));
  if (cap != 0) y = Unary(op::UnaryKind::kTanh, y / cap) * cap;
  return {Cast(y, type), {}, y};
}

Values EmbeddingLayer(const LayerCall& c) {
  const Expr given = c.uncast_input().x;
  const Fact table = c.StoredWeight("embeddings").fact();
  c.CheckSize("input_dim", table.dim(0));
  if (QuantizationOf(c.layer()) != "int4") c.CheckSize("output_dim", table.dim(1));
  bool masks = c.Flag("mask_zero");
  if (c.type() == "ReversibleEmbedding") {
    c.Flag("tie_weights");
    // Keras makes this layer's mask only on the way that is not quantised.
    masks &= QuantizationOf(c.layer()).empty();
    // Each direction leaves the other's weights to another call.
    for (const Weight& weight : c.layer().weights) c.StoredWeight(weight.name);
    const double cap = c.Number("logit_soft_cap", 0);
    const ElementType type = c.Type(c.Keyword("reverse_dtype"), c.policy_type());
    if (c.Flag("reverse")) return {ReversedEmbedding(c, cap, type)};
  }
  const Expr ids = IsInteger(given.type()) ? given : Cast(given, ElementType::kI32);
  return {{EmbeddingRows(c, ids), masks ? Not(Equal(given, 0)) : Expr()}};
}

constexpr LayerRule kDenseRules[] = {
    {"Dense", DenseLayer, LayerRule::kKeepsMask},
    {"EinsumDense", EinsumDenseLayer},
    {"Embedding ReversibleEmbedding", EmbeddingLayer},
};

}  // namespace

std::span<const LayerRule> DenseRules() { return kDenseRules; }

}  // namespace infer::keras
