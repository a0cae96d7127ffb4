#include "plan/open_inputs.h"

#include <map>

#include "base/elements.h"
#include "base/errors.h"

namespace infer {

absl::StatusOr<OpenInputs> OpenInputs::Of(const Stage& stage, std::span<const Fact> example,
                                          SizeAlgebra& algebra) {
  constexpr int64_t kMostElements = 2 * kInlineRank;
  OpenInputs inputs;
  std::map<int64_t, Dim> variables;  // By their size in the example.
  for (size_t i = 0; i < example.size(); ++i) {
    const Fact& given = example[i];
    const Fact& declared = stage.graph.values[stage.graph.inputs[i]];
    Dims dims = Dims::Of(given.shape);
    for (int axis = 0; axis < given.rank(); ++axis) {
      const int64_t size = given.shape[axis];
      const bool open = size > 1 && declared.dim(axis) == kUnknownDim && !given.value;
      const bool is_first = open && !variables.contains(size);
      if (is_first) variables[size] = algebra.AddVariable(size);
      if (open) dims[axis] = variables[size];
      inputs.numbers_.push_back({dims[axis], is_first});
    }
    inputs.facts_.push_back(Fact::OfDims(given.type, dims));
    if (!given.value) continue;

    if ((given.type != ElementType::kI64 && given.type != ElementType::kI32) ||
        given.count() > kMostElements) {
      return Unsupported(stage.value_readers[i], ": the size of its result depends on ",
                         ToString(given));
    }
    Dims elements;
    for (const int64_t value : IntsOf(given.value)) {
      // The zeros in a list of pads or starts are seldom anything else.
      elements.push_back(value == 0 && given.count() > 1 ? Dim(0) : algebra.AddVariable(value));
      inputs.numbers_.push_back({elements.back(), elements.back().is_open()});
    }
    INFER_ASSIGN_OR_RETURN(inputs.facts_.back(),
                           Fact::OfElements(given.type, given.shape, elements));
  }
  return inputs;
}

bool OpenInputs::Read(GivenInputs inputs, SizeAlgebra& algebra) const {
  auto next = numbers_.begin();
  const auto take = [&](int64_t value) {
    const Number& number = *next++;
    if (number.is_first) algebra.Set(number.dim, value);
    return number.dim.value() == value;
  };
  for (size_t i = 0; i < facts_.size(); ++i) {
    const Fact& fact = facts_[i];
    const GivenInput input = inputs(i);
    if (input.shape->rank() != fact.rank()) return false;
    for (const int64_t size : *input.shape) {
      if (!take(size)) return false;
    }
    for (int64_t at = 0; fact.is_known() && at < fact.count(); ++at) {
      if (!take(LoadInteger(fact.type, input.data, at))) return false;
    }
  }
  return true;
}

}  // namespace infer
