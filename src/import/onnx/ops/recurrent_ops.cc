// RNN, GRU and LSTM, as one IR op for each direction.

#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/checks.h"
#include "ops/recurrent.h"

namespace infer::onnx {
namespace {

// Hands out the node's activations in order. Each takes its parameters from two shared lists.
class CellActivations {
 public:
  explicit CellActivations(const Site& site)
      : site_(site),
        names_(site.StringList("activations")),
        parameters_{site.FloatList("activation_alpha"), site.FloatList("activation_beta")} {}

  op::Activation Next(op::UnaryKind usual) {
    using enum op::UnaryKind;
    if (names_.empty()) return {usual};
    if (next_ == names_.size()) {
      site_.Fail(Invalid("it lists too few activations: ", names_.size()));
      return {};
    }
    const std::string name = absl::AsciiStrToLower(std::string(names_[next_++]));
    if (name == "relu") return op::Activation::Relu();
    if (name == "tanh") return {kTanh};
    if (name == "sigmoid") return {kSigmoid};
    if (name == "softplus") return {kSoftplus};
    if (name == "leakyrelu") return {kLeakyRelu, Parameter(0, 0.01F)};
    if (name == "elu") return {kElu, Parameter(0, 1)};
    if (name == "hardsigmoid") return {kHardSigmoid, Parameter(0, 0.2F), Parameter(1, 0.5F)};
    site_.Fail(Unsupported("the activation ", names_[next_ - 1], " is not supported in a cell"));
    return {};
  }

 private:
  float Parameter(int list, float usual) {
    return used_[list] < parameters_[list].size() ? parameters_[list][used_[list]++] : usual;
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
    op::Recurrent cell = {.cell = kind,
                          .reverse = direction == 1 || d == 1,
                          .clip = site.Float("clip", kInfinity),
                          .linear_before_reset = site.Flag("linear_before_reset"),
                          .input_forget = site.Flag("input_forget")};
    cell.f = activations.Next(kind == op::CellKind::kSimple ? kTanh : kSigmoid);
    if (kind != op::CellKind::kSimple) cell.g = activations.Next(kTanh);
    if (kind == op::CellKind::kLstm) cell.h = activations.Next(kTanh);

    // With one direction a view is enough, and copies neither weights nor state.
    const auto own = [&](int index, int64_t axis) {
      const Expr all = site.Optional(index);
      return !all ? all : directions == 1 ? Squeeze(all, {axis}) : Pick(all, axis, d);
    };
    const int64_t state_axis = batch_first ? 1 : 0;
    const Exprs results = EmitAll(site.builder(), cell,
                                  {x, own(1, 0), own(2, 0), own(3, 0), site.Optional(4),
                                   own(5, state_axis), own(6, state_axis), own(7, 0)},
                                  outputs.size());
    outputs[0].push_back(Unsqueeze(swap_batch(results[0]), {state_axis + 1}));
    for (size_t i = 1; i < outputs.size(); ++i) {
      outputs[i].push_back(Unsqueeze(results[i], {state_axis}));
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
