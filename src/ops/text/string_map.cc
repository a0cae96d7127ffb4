#include "ops/text/string_map.h"

#include <vector>

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

struct MapTypes {
  std::vector<ElementType> operands;
  ElementType result;
};

MapTypes TypesOf(const StringMap::Function& function, Facts in) {
  using enum ElementType;
  if (std::holds_alternative<text::Equal>(function)) return {{kString, kString}, kBool};
  if (std::holds_alternative<text::Choose>(function)) return {{kBool, kString, kString}, kString};
  if (std::holds_alternative<text::Join>(function))
    return {std::vector(in.size(), kString), kString};
  if (std::holds_alternative<text::Length>(function)) return {{kString}, kI64};
  if (std::holds_alternative<text::Substring>(function)) return {{kString, kI64, kI64}, kString};
  if (std::holds_alternative<text::Matches>(function)) return {{kString}, kBool};
  if (std::holds_alternative<text::Hash>(function)) return {{kString}, kU64};
  if (std::holds_alternative<text::Format>(function)) return {{in[0].type}, kString};
  if (std::holds_alternative<text::Encode>(function)) return {{kI32}, kString};
  const auto* parse = std::get_if<text::Parse>(&function);
  return {{kString}, parse != nullptr ? parse->to : kString};
}

}  // namespace

Inferred StringMap::Infer(Facts in) const {
  const MapTypes types = TypesOf(function, in);
  if (std::ssize(types.operands) != in.size())
    return Invalid("it takes ", types.operands.size(), " operands, not ", in.size());
  Fact result = in[0].Like(types.result);
  for (int i = 0; i < in.size(); ++i) {
    if (!in.has(i)) return Invalid("it lacks operand ", i);
    INFER_RETURN_IF_ERROR(CheckType(in[i], types.operands[i], Cat("operand ", i)));
    INFER_ASSIGN_OR_RETURN(result, Broadcast(result, in[i]));
  }
  if (std::holds_alternative<text::Format>(function))
    INFER_RETURN_IF_ERROR(CheckNumeric(in[0], "what is written as text"));
  if (std::holds_alternative<text::Parse>(function))
    INFER_RETURN_IF_ERROR(CheckNumeric(result, "what is read from text"));
  return One(result);
}

OpenShapes StringMap::InferOpen(Facts in) const {
  Dims dims = in[0].dims();
  for (int i = 1; i < in.size(); ++i) dims = BroadcastDims(dims, in[i].dims());
  return {dims};
}

Inferred JoinRuns::Infer(Facts in) const {
  const bool of_bytes = in[0].type == ElementType::kU8 && separator.empty();
  INFER_RETURN_IF_ERROR(CheckOptional(
      in, 0, Fact::OfRank(of_bytes ? ElementType::kU8 : ElementType::kString, 1), "the strings"));
  INFER_RETURN_IF_ERROR(CheckOptional(in, 1, Fact::OfRank(ElementType::kI64, 1), "the starts"));
  const int64_t starts = in[1].dim(0);
  if (starts == 0) return Invalid("the starts of runs cannot be empty");
  return One(Fact::Of(ElementType::kString, {starts == kUnknownDim ? starts : starts - 1}));
}

Inferred RankStrings::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckType(in[0], ElementType::kString, "what is ranked"));
  return One(in[0].Like(ElementType::kI64));
}

}  // namespace infer::op
