// Finds the rule for an inline op.

#include <map>

#include "absl/strings/ascii.h"
#include "import/keras/ops/op_call.h"
#include "import/kit/elementwise.h"
#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

bool DropPrefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

// A function of another module, such as image.transpose, keeps that in its name.
std::string_view InlineOpName(std::string_view type) {
  if (DropPrefix(type, "ops.")) return type;
  DropPrefix(type, "tf.");
  // These two differ from their successors: in a condition that picks rows, and in where pixels
  // lie.
  if (type == "compat.v1.where") return "where_v1";
  if (type == "compat.v1.image.resize") return type;
  DropPrefix(type, "compat.v1.");
  for (const std::string_view module :
       WordsOf("__operators__. bitwise. debugging. dtypes. math. nn.")) {
    DropPrefix(type, module);
  }
  return type.empty() || absl::ascii_isupper(type[0]) ? "" : type;
}

// TensorFlow has one type for all operands, so any function that the importers share will do.
constexpr OpRule kTensorFlowElementwise = {"", [](const OpCall& c) {
                                             const Elementwise& function =
                                                 *FindElementwise(c.name());
                                             if (function.unary != nullptr)
                                               return function.unary(c.x());
                                             const auto [a, b] = c.Pair(Promotion::kStrong);
                                             return function.binary(a, b);
                                           }};

Values ValuesFrom(const Exprs& results) {
  Values values;
  for (const Expr result : results) values.push_back({result});
  return values;
}

constexpr LayerRule kInlineOp = {"", [](const LayerCall& c) {
                                   const std::string_view name = InlineOpName(c.type());
                                   return ValuesFrom(FindOpRule(name)->Translate(OpCall(c, name)));
                                 }};

constexpr LayerRule kInlineNode = {
    "", [](const LayerCall& c) {
      return ValuesFrom(TranslateNode(c, std::string_view(c.type()).substr(4)));
    }};

}  // namespace

const OpRule* FindOpRule(std::string_view name) {
  static const auto rules = [] {
    std::map<std::string_view, const OpRule*> all;
    for (const auto& family :
         {ActivationOps(), ChoiceOps(), ColorOps(), ElementwiseOps(), ImageOps(), IndexingOps(),
          NetworkOps(), OrderOps(), ProductOps(), ReductionOps(), SegmentOps(), SeriesOps(),
          ShapeOps(), SubscriptOps()}) {
      for (const OpRule& rule : family) {
        for (const std::string_view alias : WordsOf(rule.names)) all[alias] = &rule;
      }
    }
    return all;
  }();
  if (const auto found = rules.find(name); found != rules.end()) return found->second;
  const bool shared = !name.empty() && absl::ascii_islower(name[0]) && FindElementwise(name);
  return shared ? &kTensorFlowElementwise : nullptr;
}

const LayerRule* FindInlineOp(std::string_view type) {
  if (DropPrefix(type, "raw.")) return IsKnownNode(type) ? &kInlineNode : nullptr;
  return FindOpRule(InlineOpName(type)) != nullptr ? &kInlineOp : nullptr;
}

}  // namespace infer::keras
