#include "import/onnx/ops/spread.h"

#include <algorithm>
#include <memory>

#include "base/errors.h"
#include "import/onnx/ops/list.h"

namespace infer::onnx {

Spread Spread::Of(Builder& builder, const Values& values, bool as_lists) {
  Spread spread;
  for (Value value : values) {
    if (as_lists && value.is_sequence()) value = List::Of(builder, value).ToValue();
    if (value.parts != nullptr && !value.is_sequence())
      builder.Fail(Unsupported("a branch or a loop cannot pass on ", value.kind()));
    if (value.parts != nullptr)
      spread.tensors.insert(spread.tensors.end(), value.parts->begin(), value.parts->end());
    if (value.tensor) spread.tensors.push_back(value.tensor);
    spread.models.push_back(value);
  }
  return spread;
}

bool Spread::IsLike(const Spread& other) const {
  return std::ranges::equal(models, other.models, [](const Value& a, const Value& b) {
    return a.form == b.form && bool{a.tensor} == bool{b.tensor} &&
           (a.parts == nullptr || a.parts->size() == b.parts->size());
  });
}

void Spread::Learn(Builder& builder, const Spread& other) {
  for (size_t i = 0; i < std::min(models.size(), other.models.size()); ++i) {
    int& rank = models[i].item_rank;
    const int given = other.models[i].item_rank;
    if (rank >= 0 && given >= 0 && rank != given)
      builder.Fail(
          Unsupported("a sequence of unknown length has items of ranks ", rank, " and ", given));
    rank = std::max(rank, given);
  }
}

Values Spread::Gather(const Exprs& others) const {
  Values values = models;
  auto next = others.begin();
  for (Value& value : values) {
    if (value.tensor) value.tensor = *next++;
    if (value.parts == nullptr) continue;
    value.parts = std::make_shared<const Exprs>(next, next + std::ssize(*value.parts));
    next += std::ssize(*value.parts);
  }
  return values;
}

}  // namespace infer::onnx
