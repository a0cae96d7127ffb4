#include "runtime/decoder_models.h"

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "ops/movement/write_rows.h"
#include "plan/evaluate.h"
#include "runtime/causality.h"
#include "runtime/decoder_ports.h"
#include "runtime/inline_model.h"
#include "runtime/model_data.h"

namespace infer {
namespace {

using enum DecoderPorts::Role;

PortInfo ForOneSequence(PortInfo port) {
  if (port.shape && port.shape->rank() > 1 && (*port.shape)[0] == kUnknownDim) (*port.shape)[0] = 1;
  return port;
}

// What the file leaves open in the past may follow from the graph for the present.
absl::StatusOr<DecoderModels::Cache> CacheOf(const PortInfo& past, const PortInfo& present) {
  if (!past.shape) return Invalid("its cache '", past.name, "' has no shape");
  DecoderModels::Cache cache = {*past.shape};
  Ints open;
  for (int axis = 0; axis < cache.empty.rank(); ++axis) {
    int64_t& dim = cache.empty[axis];
    if (dim == kUnknownDim && present.shape && present.shape->rank() == cache.empty.rank())
      dim = (*present.shape)[axis];
    if (dim != kUnknownDim) continue;
    open.push_back(axis);
    dim = 1;
  }
  if (open.size() > 2)
    return Invalid("its cache '", past.name, "' is ", ToString(*past.shape),
                   ", which leaves open more than the batch and the tokens");
  if (open.size() == 2 || (open.size() == 1 && open[0] > 0)) {
    cache.axis = static_cast<int>(open.back());
    cache.empty[cache.axis] = 0;
  }
  return cache;
}

// A graph that calls the decoder, in the making.
class Wrapper {
 public:
  Wrapper(const Model& model, const DecoderPorts& ports)
      : model_(model),
        data_(ModelData::Of(model)),
        ports_(ports),
        context_(FoldingContext(data_.limits)),
        arguments_(ports.inputs.size()) {}

  Builder& builder() { return builder_; }

  Expr AddInput(const PortInfo& port) {
    wrapper_.inputs.push_back(port);
    return {builder_, builder_.Input(port.shape ? Fact::Of(port.type, *port.shape)
                                                : Fact::Unranked(port.type))};
  }
  // Gives the decoder's inputs with that role what `make(port, index)` returns.
  template <typename Make>
  void Pass(DecoderPorts::Role role, Make make) {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (ports_.inputs[i].role == role) arguments_[i] = make(model_.inputs()[i], i);
    }
  }
  void PassOn(DecoderPorts::Role role) {
    Pass(role, [&](const PortInfo& port, size_t) { return AddInput(ForOneSequence(port)); });
  }
  // A vector or a scalar, in the port's type and rank.
  void PassAsDeclared(DecoderPorts::Role role, Expr value) {
    Pass(role, [&](const PortInfo& port, size_t) {
      Expr x = Cast(value, port.type);
      const int rank = port.shape ? port.shape->rank() : value.fact().rank() * 2;
      while (builder_.ok() && x.fact().rank() < rank) x = Unsqueeze(x, {0});
      return x;
    });
  }

  // Once the inputs that are fed and the caches are passed. `past` is a size.
  Exprs Call(Expr tokens, Expr past, bool uses_cache) {
    const Expr one = IntConstant(builder_, 1);
    const Expr count = DimOf(tokens, 0);
    PassAsDeclared(kTokens, tokens);
    PassAsDeclared(kMask, Fill(one, {past + count}));
    PassAsDeclared(kPositions, Iota(count) + past);
    PassAsDeclared(kUseCache, IntConstant(builder_, uses_cache ? 1 : 0));
    PassAsDeclared(kLogitsWanted, one);
    Exprs results = InlineModel(data_, arguments_, builder_, *data_.store);
    results.resize(model_.outputs().size(), Expr(builder_, kNoValue));
    return results;
  }

  void AddOutput(const std::string& name, Expr value) {
    wrapper_.outputs.push_back({name, value.type()});
    outputs_.push_back(value.id());
  }
  // Those of the caches with that role.
  void AddPresents(DecoderPorts::Role role, const Exprs& results) {
    for (const DecoderPorts::Input& input : ports_.inputs) {
      if (input.role == role)
        AddOutput(model_.outputs()[input.present].name, results[input.present]);
    }
  }

  absl::StatusOr<const Graph*> Finish() {
    INFER_ASSIGN_OR_RETURN(wrapper_.graph, builder_.Finish(outputs_));
    // The mask keeps to the window, and rows before it are what lets a sequence be rewound.
    for (Node& node : wrapper_.graph.nodes) {
      if (const auto* write = node.op.As<op::WriteRows>())
        node.op = op::WriteRows{write->axis, write->batch_axis};
    }
    return &wrapper_.graph;
  }
  absl::StatusOr<Model> MakeModel() && { return data_.Derive(std::move(wrapper_), context_); }

 private:
  const Model& model_;
  const ModelData& data_;
  const DecoderPorts& ports_;
  BuildContext context_;
  Builder builder_{context_};
  Exprs arguments_;
  ImportedModel wrapper_;
  ValueIds outputs_;
};

absl::StatusOr<Model> MakeProjection(const Model& model, const DecoderPorts& ports) {
  Wrapper wrapper(model, ports);
  wrapper.PassOn(kFed);
  // That branch reads none of them.
  const auto unread = [&](const PortInfo& port, size_t) {
    Shape shape = port.shape.value_or(Shape());
    std::ranges::replace(shape, kUnknownDim, 1);
    return Expand(ScalarConstant(wrapper.builder(), port.type, 0),
                  IntsConstant(wrapper.builder(), shape));
  };
  wrapper.Pass(kCache, unread);
  wrapper.Pass(kEncoderCache, unread);
  const Expr zero = IntsConstant(wrapper.builder(), {0});
  wrapper.AddPresents(kEncoderCache, wrapper.Call(zero, zero, /*uses_cache=*/false));
  INFER_RETURN_IF_ERROR(wrapper.Finish().status());
  return std::move(wrapper).MakeModel();
}

// The sizes of the caches' named dimensions, such as a head's, that an open batch and length hide.
// A step of one token shows them, at least in the first layer.
std::map<std::string, int64_t> HiddenSizes(const Model& model, const DecoderPorts& ports) {
  Wrapper wrapper(model, ports);
  for (const DecoderPorts::Role role : {kFed, kEncoderCache, kCache}) wrapper.PassOn(role);
  const Expr token = wrapper.AddInput({"", ElementType::kI64, Shape{1}});
  const Expr past = wrapper.AddInput({"", ElementType::kU8, Shape{kUnknownDim}});
  const Exprs results = wrapper.Call(token, DimOf(past, 0), /*uses_cache=*/true);
  std::map<std::string, int64_t> sizes;
  for (size_t i = 0; i < ports.inputs.size() && wrapper.builder().ok(); ++i) {
    if (ports.inputs[i].role != kCache) continue;
    const std::vector<std::string>& names = model.inputs()[i].dim_names;
    const Fact& present = results[ports.inputs[i].present].fact();
    for (int axis = 1; axis < present.rank() && axis < std::ssize(names); ++axis) {
      if (!names[axis].empty() && present.shape[axis] != kUnknownDim)
        sizes[names[axis]] = present.shape[axis];
    }
  }
  return sizes;
}

// The new tokens that the model takes at once, or kUnknownDim.
absl::StatusOr<int64_t> TokensTaken(const Model& model, const DecoderPorts& ports) {
  const auto input = std::ranges::find(ports.inputs, kTokens, &DecoderPorts::Input::role);
  const PortInfo& port = model.inputs()[input - ports.inputs.begin()];
  const int64_t count = port.shape && !port.shape->empty() ? port.shape->back() : kUnknownDim;
  if (count == kUnknownDim || (count == 1 && ports.Has(kCache))) return count;
  return Invalid("its input '", port.name, "' takes exactly ", count, " tokens");
}

Expr LastRow(Expr logits) {
  if (logits.fact().ranked && logits.fact().rank() < 2) return Cast(logits, ElementType::kF32);
  return Cast(Slice(logits, -2, -1, kToTheEnd), ElementType::kF32);
}

}  // namespace

ShapeSet DecoderModels::ShapesFor(int64_t tokens, int64_t past) const {
  ShapeSet shapes = {{tokens_input(), {tokens}}, {past_input(), {past}}};
  for (size_t i = 0; i < caches.size(); ++i) {
    shapes.push_back({cache_input(i), caches[i].empty});
    if (caches[i].axis >= 0) shapes.back().shape[caches[i].axis] = past;
  }
  return shapes;
}

absl::StatusOr<DecoderModels> DecoderModels::Of(const Model& model, int64_t max_tokens) {
  INFER_ASSIGN_OR_RETURN(const DecoderPorts ports,
                         DecoderPorts::Find(model.inputs(), model.outputs()));
  INFER_ASSIGN_OR_RETURN(const int64_t taken, TokensTaken(model, ports));
  DecoderModels models = {model};
  const auto count = [&](DecoderPorts::Role role) {
    return static_cast<int>(std::ranges::count(ports.inputs, role, &DecoderPorts::Input::role));
  };
  models.fed = count(kFed);
  models.encoder_caches = count(kEncoderCache);

  Wrapper wrapper(model, ports);
  wrapper.PassOn(kFed);
  wrapper.PassOn(kEncoderCache);
  const Expr tokens = wrapper.AddInput({"the tokens", ElementType::kI64, Shape{taken}});
  const std::string held = "tokens held";
  const Expr past = wrapper.AddInput(
      {"the past", ElementType::kU8, Shape{ports.Has(kCache) ? kUnknownDim : 0}, {held}});
  std::map<std::string, int64_t> sizes;
  wrapper.Pass(kCache, [&](PortInfo port, size_t index) {
    const PortInfo& present = model.outputs()[ports.inputs[index].present];
    if (sizes.empty() && !CacheOf(port, present).ok()) sizes = HiddenSizes(model, ports);
    for (size_t axis = 0; axis < port.dim_names.size(); ++axis) {
      if (sizes.contains(port.dim_names[axis])) (*port.shape)[axis] = sizes[port.dim_names[axis]];
    }
    const absl::StatusOr<Cache> cache = CacheOf(port, present);
    if (!cache.ok()) return Expr(wrapper.builder(), wrapper.builder().Fail(cache.status()));
    models.caches.push_back(*cache);
    Shape shape = cache->empty;
    port.dim_names.assign(shape.size(), "");
    if (cache->axis >= 0) {
      shape[cache->axis] = kUnknownDim;
      port.dim_names[cache->axis] = held;
    }
    port.shape = shape;
    return wrapper.AddInput(port);
  });
  const Exprs results = wrapper.Call(tokens, DimOf(past, 0), /*uses_cache=*/true);
  wrapper.AddOutput("logits", LastRow(results[ports.logits]));
  wrapper.AddPresents(kCache, results);
  INFER_ASSIGN_OR_RETURN(const Graph* graph, wrapper.Finish());

  // Sizes that are unlike each other, and unlike those that the trial gives the other inputs.
  constexpr int64_t kTokens = 5;
  const int64_t kept = models.caches.empty() ? 0 : 6;
  const Limits& limits = ModelData::Of(model).limits;
  absl::StatusOr<Trial> trial =
      taken == 1 ? Invalid("")
                 : TryStep(*graph, models.ShapesFor(kTokens, kept), kTokens, kept, limits);
  models.takes_several = trial.ok() && !trial->sees_later_tokens;
  if (!trial.ok() && kept > 0) trial = TryStep(*graph, models.ShapesFor(1, kept), 1, kept, limits);
  INFER_RETURN_IF_ERROR(trial.status());
  if (!models.takes_several && models.caches.empty())
    return Invalid(
        "it has no cache, and its attention lets a token see later ones, as an encoder's does");
  models.vocabulary = trial->logits.dim(-1);
  if (models.vocabulary <= 0 || !trial->logits.is_static() ||
      trial->logits.count() != models.vocabulary)
    return Invalid("its logits for one token are ", ToString(trial->logits), ", and not one row");
  // A table may be padded, or have rows for prompts alone.
  if (trial->embedding_rows > 4 * models.vocabulary)
    return Invalid("it reads ", trial->embedding_rows, " kinds of token and gives ",
                   models.vocabulary, " logits, as a classifier does");
  const auto shapes_for = [&](int64_t length) {
    return kept > 0 ? models.ShapesFor(1, length - 1) : models.ShapesFor(length, 0);
  };
  INFER_ASSIGN_OR_RETURN(models.tables, PositionTables::Of(*graph, shapes_for, max_tokens, limits));

  INFER_ASSIGN_OR_RETURN(models.step, std::move(wrapper).MakeModel());
  if (models.encoder_caches > 0) {
    INFER_ASSIGN_OR_RETURN(models.projection, MakeProjection(model, ports));
  }
  return models;
}

}  // namespace infer
