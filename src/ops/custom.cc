#include "ops/custom.h"

#include <vector>

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {

Inferred Custom::Infer(Facts in) const {
  if (definition == nullptr || !definition->shape_rule || !definition->run) {
    return Invalid("a custom op needs a shape rule and a function");
  }
  const std::string& name = definition->name;
  std::vector<TensorType> inputs;
  bool is_static = true;
  for (int i = 0; i < in.size(); ++i) {
    // An operand that is left out appears as an empty tensor.
    const Fact fact = in.has(i) ? in[i].Like() : Fact::Of(ElementType::kF32, {0});
    if (!fact.ranked) return Unsupported("the custom op ", name, " needs the rank of operand ", i);
    inputs.push_back({fact.type, fact.shape});
    is_static = is_static && fact.is_static();
  }
  const auto outputs = Guarded([&] { return definition->shape_rule(attributes, inputs); });
  if (!outputs.ok()) return Annotate(outputs.status(), name);
  if (outputs->empty()) return Invalid("the custom op ", name, " has no output");
  std::vector<Fact> results;
  for (const TensorType& output : *outputs) {
    results.push_back(Fact::Of(output.type, output.shape));
    if (output.type > ElementType::kString || (is_static && !results.back().is_static())) {
      return Invalid("the custom op ", name, " gives ", ToString(results.back()),
                     " for known inputs");
    }
  }
  return results;
}

}  // namespace infer::op
