// RNN, GRU and LSTM, as one IR op for each direction.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/errors.h"
#include "import/kit/elementwise.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "import/onnx/ops/spelled_cell.h"
#include "ops/checks.h"
#include "ops/product/recurrent.h"

namespace infer::onnx {
namespace {

// Hands out the node's activations in order. Each takes its parameters from two shared lists.
class CellActivations {
 public:
  explicit CellActivations(const Site& site)
      : site_(site),
        names_(site.StringList("activations")),
        parameters_{site.FloatList("activation_alpha"), site.FloatList("activation_beta")} {}

  // Gives it as a function, and sets `fused` too if the IR's cells have it.
  CellFunction Next(op::UnaryKind usual, std::optional<op::Activation>& fused) {
    if (!names_.empty() && next_ == names_.size()) {
      site_.Fail(Invalid("it lists too few activations: ", names_.size()));
    }
    const bool is_listed = next_ < names_.size();
    const std::string name = is_listed ? absl::AsciiStrToLower(std::string(names_[next_++])) : "";
    fused = is_listed ? Fused(name) : op::Activation{usual};
    if (!fused) return Spelled(name);
    return [function = *fused](Expr x) { return Emit(x.builder(), op::Unary{function}, {x}); };
  }

 private:
  std::optional<op::Activation> Fused(std::string_view name) {
    using enum op::UnaryKind;
    using op::Activation;
    if (name == "relu") return Activation::Relu();
    if (name == "tanh") return Activation{kTanh};
    if (name == "sigmoid") return Activation{kSigmoid};
    if (name == "softplus") return Activation{kSoftplus};
    if (name == "leakyrelu") return Activation{kLeakyRelu, Parameter(0, 0.01F)};
    if (name == "elu") return Activation{kElu, Parameter(0, 1)};
    if (name == "hardsigmoid")
      return Activation{kHardSigmoid, Parameter(0, 0.2F), Parameter(1, 0.5F)};
    return std::nullopt;
  }

  CellFunction Spelled(std::string_view name) {
    if (name == "softsign") return FindElementwise(name)->unary;
    if (!IsOneOf(name, "affine scaledtanh thresholdedrelu"))
      site_.Fail(Invalid("a cell has no activation ", names_[next_ - 1]));
    const float alpha = Parameter(0);
    if (name == "thresholdedrelu") return [=](Expr x) { return Where(Less(alpha, x), x, 0); };
    const float beta = Parameter(1);
    if (name == "affine") return [=](Expr x) { return x * alpha + beta; };
    return [=](Expr x) { return Unary(op::UnaryKind::kTanh, x * beta) * alpha; };
  }

  // It has no `usual` value where runtimes do not agree on one.
  float Parameter(int list, std::optional<float> usual = {}) {
    if (used_[list] < parameters_[list].size()) return parameters_[list][used_[list]++];
    if (!usual)
      site_.Fail(Invalid("the activation ", names_[next_ - 1], " needs its ",
                         list == 0 ? "alpha" : "beta"));
    return usual.value_or(0);
  }

  const Site& site_;
  Names names_;
  size_t next_ = 0;
  std::vector<float> parameters_[2];
  size_t used_[2] = {};
};

Expr ImportRecurrent(Site& site, op::CellKind kind) {
  using enum op::UnaryKind;
  const int direction = site.Choice("direction", {"forward", "reverse", "bidirectional"});
  const int directions = direction == 2 ? 2 : 1;
  const bool batch_first = site.Flag("layout");
  const auto swap_batch = [&](Expr x) { return batch_first ? Transpose(x, {1, 0, 2}) : x; };
  site.Fail(op::CheckShape(site.In(2).fact(),
                           {directions, kUnknownDim, site.Int("hidden_size", kUnknownDim)},
                           "the recurrent weights"));

  const Expr x = swap_batch(site.In(0));
  CellActivations activations(site);
  std::vector<Exprs> outputs(kind == op::CellKind::kLstm ? 3 : 2);
  for (int d = 0; d < directions; ++d) {
    op::Recurrent cell = {
        .cell = kind,
        .reverse = direction == 1 || d == 1,
        .clip = site.Float("clip", kInfinity),
        .linear_before_reset = kind == op::CellKind::kGru && site.Flag("linear_before_reset"),
        .input_forget = kind == op::CellKind::kLstm && site.Flag("input_forget")};
    op::Activation* const slots[] = {&cell.f, &cell.g, &cell.h};
    const int count = kind == op::CellKind::kLstm ? 3 : kind == op::CellKind::kGru ? 2 : 1;
    std::array<CellFunction, 3> functions;
    bool all_fused = true;
    for (int i = 0; i < count; ++i) {
      std::optional<op::Activation> fused;
      functions[i] = activations.Next(i == 0 && count > 1 ? kSigmoid : kTanh, fused);
      if (fused) *slots[i] = *fused;
      all_fused = all_fused && fused;
    }

    // With one direction a view is enough, and copies neither weights nor state.
    const auto own = [&](int index, int64_t axis) {
      const Expr all = site.Optional(index);
      return !all ? all : directions == 1 ? Squeeze(all, {axis}) : Pick(all, axis, d);
    };
    const int64_t state_axis = batch_first ? 1 : 0;
    const Exprs operands = {x,
                            own(1, 0),
                            own(2, 0),
                            own(3, 0),
                            site.Optional(4),
                            own(5, state_axis),
                            own(6, state_axis),
                            own(7, 0)};
    const Exprs results = all_fused ? EmitAll(site.builder(), cell, operands, outputs.size())
                                    : SpellOutCell(cell, functions, operands);
    if (!site.ok()) return {};
    outputs[0].push_back(Unsqueeze(swap_batch(results[0]), {state_axis + 1}));
    for (size_t i = 1; i < outputs.size(); ++i) {
      // As in ONNX Runtime, a sequence of no steps ends in zeros and not in its first state.
      const Expr lengths = operands[4];
      const bool may_differ = lengths && (operands[5] || operands[6]);
      const Expr last =
          may_differ ? Where(Unsqueeze(Less(0, lengths), {1}), results[i], 0) : results[i];
      outputs[i].push_back(Unsqueeze(last, {state_axis}));
    }
  }
  Exprs joined;
  for (const Exprs& parts : outputs) {
    const int64_t axis = (batch_first ? 1 : 0) + (joined.empty() ? 1 : 0);
    joined.push_back(directions == 1 ? parts[0] : Concat(parts, axis));
  }
  return site.SetAll(joined);
}

constexpr OpEntry kRecurrentOps[] = {
    {"GRU", [](Site& site) { return ImportRecurrent(site, op::CellKind::kGru); }},
    {"LSTM", [](Site& site) { return ImportRecurrent(site, op::CellKind::kLstm); }},
    {"RNN", [](Site& site) { return ImportRecurrent(site, op::CellKind::kSimple); }},
};

}  // namespace

OpEntries RecurrentOps() { return kRecurrentOps; }

}  // namespace infer::onnx
