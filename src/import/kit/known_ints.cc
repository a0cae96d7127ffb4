#include "import/kit/known_ints.h"

#include <algorithm>
#include <limits>

#include "base/elements.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"

namespace infer {
namespace {

constexpr int64_t kLongestShape = 16;
// Bounds the depth of the search as well as its work.
constexpr int kMostProducers = 64;

KnownInts TraceInts(const Builder& builder, ValueId id, int& allowance);

KnownInts TraceProducer(const Builder& builder, const Node& node, int& allowance) {
  KnownInts result;
  if (node.op.As<op::ShapeOf>() != nullptr) {
    for (const int64_t dim : builder.fact(node.inputs[0]).shape) {
      result.push_back(dim == kUnknownDim ? std::nullopt : std::optional(dim));
    }
  } else if (node.op.As<op::Concat>() != nullptr) {
    for (const ValueId part : node.inputs) {
      std::ranges::copy(TraceInts(builder, part, allowance), std::back_inserter(result));
    }
  } else if (op::IsView(node.op) || node.op.As<op::Cast>() != nullptr) {
    result = TraceInts(builder, node.inputs[0], allowance);
    for (std::optional<int64_t>& entry : result) {
      if (entry && *entry != static_cast<int32_t>(*entry)) entry.reset();
    }
  } else if (node.op.As<op::Slice>() != nullptr) {
    const KnownInts all = TraceInts(builder, node.inputs[0], allowance);
    const bool constant = std::all_of(node.inputs.begin() + 1, node.inputs.end(), [&](ValueId id) {
      return id == kNoValue || builder.fact(id).value;
    });
    if (all.empty() || !constant || builder.fact(node.inputs[0]).rank() != 1) return {};
    const op::SliceAxis axis = op::Slice::Resolve(FactList(builder.graph(), node.inputs))[0];
    for (int64_t i = 0; i < axis.count; ++i) result.push_back(all[axis.start + i * axis.step]);
  } else if (node.op.As<op::Gather>() != nullptr) {
    const KnownInts all = TraceInts(builder, node.inputs[0], allowance);
    for (const std::optional<int64_t> index : TraceInts(builder, node.inputs[1], allowance)) {
      if (!index || *index < -std::ssize(all) || *index >= std::ssize(all)) return {};
      result.push_back(all[*index < 0 ? *index + all.size() : *index]);
    }
  }
  return result;
}

KnownInts TraceInts(const Builder& builder, ValueId id, int& allowance) {
  const Fact& fact = builder.fact(id);
  const bool wide = fact.type == ElementType::kI32 || fact.type == ElementType::kI64;
  if (!wide || !fact.is_static() || fact.rank() > 1 || fact.count() > kLongestShape) return {};
  KnownInts result;
  if (fact.value) {
    for (const int64_t entry : IntsOf(fact.value)) result.emplace_back(entry);
  } else if (const Node* node = builder.producer(id); node != nullptr && --allowance >= 0) {
    result = TraceProducer(builder, *node, allowance);
  }
  return std::ssize(result) == fact.count() ? result : KnownInts(fact.count());
}

}  // namespace

KnownInts KnownIntsOf(Expr x) {
  int allowance = kMostProducers;
  return TraceInts(x.builder(), x.id(), allowance);
}

Expr FoldKnownInts(Expr x) {
  if (!x || x.builder().producer(x.id()) == nullptr) return x;
  Ints values;
  for (const std::optional<int64_t> entry : KnownIntsOf(x)) {
    if (!entry) return x;
    values.push_back(*entry);
  }
  if (values.empty()) return x;
  return Reshape(Cast(IntsConstant(x.builder(), values), x.type()), x.fact().shape);
}

Expr ReshapeKnowing(Expr x, Expr shape) {
  Shape dims;
  for (const std::optional<int64_t> entry : KnownIntsOf(shape)) dims.push_back(entry.value_or(-1));
  const bool enough = std::ranges::count(dims, -1) == 1 && std::ranges::count(dims, 0) == 0;
  if (enough) return Reshape(x, dims);
  const Expr reshaped = Reshape(x, shape);
  if (shape.fact().value || std::ranges::none_of(dims, [](int64_t dim) { return dim > 0; })) {
    return reshaped;
  }
  // This changes nothing, but says what is known.
  for (int64_t& dim : dims) dim = std::max<int64_t>(dim, 0);
  return Emit(x.builder(), op::Reshape{.zero_keeps_dim = true},
              {reshaped, IntsConstant(x.builder(), dims)});
}

}  // namespace infer
