#include "import/tensorflow/ops/node_call.h"

#include <algorithm>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"
#include "import/tensorflow/inert.h"

namespace infer::tf {
namespace {

// The attributes that restate the types of a node's results, and those of its operands.
constexpr std::string_view kResultTypeAttrs = "Tout dtype";
constexpr std::string_view kOperandTypeAttrs =
    "T Index SrcT TArgs TI T_threshold Ta Taxis Tb Tblock_shape Tcond Tcrops Tdim Tidx Tin Tindex "
    "Tindices Tk Tlabels Tlen Tmultiples Tnumsegments Tpaddings Tparams Tperm Tshape Tshift U "
    "element_dtype index_type shape_type Tcomplex Treal Tseed Tsegmentids Tsplits Tvalues";

uint32_t BitOf(ElementType type) { return 1U << static_cast<int>(type); }

}  // namespace

NodeCall::NodeCall(const Translator& translator, int node)
    : translator_(&translator), node_(&translator.graph()[node]) {
  // A call's attributes were checked when it was inlined.
  if (node_->op == node_->def->op) record_ = RecordOf(*node_->def);
  for (int i = 0; i < size(); ++i) record_.ExpectOperand(i);
}

Expr NodeCall::operator[](int input) const { return scope().Read(Handle(input)); }

std::vector<std::string> NodeCall::ConstantStrings(int input, std::string_view what) const {
  const Tensor value = (*this)[input].fact().value;
  if (!value || value.type() != ElementType::kString)
    Fail(Unsupported(what, " must be constant strings"));
  const std::span strings = value.values<std::string_view>();
  return {strings.begin(), strings.end()};
}

std::string NodeCall::ConstantString(int input, std::string_view what) const {
  const std::vector<std::string> strings = ConstantStrings(input, what);
  if (strings.size() == 1) return strings[0];
  Fail(Invalid(what, " must be one string, not ", strings.size()));
  return "";
}

Expr NodeCall::Handle(int input) const {
  if (input < 0 || input >= size()) return Fail(Invalid("it has only ", size(), " inputs"));
  record_.ReadOperand(input);
  return translator_->ValueOf(node_->inputs[input]);
}

Exprs NodeCall::Inputs(int begin, int end) const {
  Exprs values = {(*this)[begin]};
  for (int i = begin + 1; i < end; ++i) values.push_back((*this)[i]);
  return values;
}

Exprs NodeCall::List(int begin, int end) const {
  if (const int64_t count = Int("N", end - begin); count != end - begin) {
    Fail(Invalid("the attribute 'N' is ", count, " for a list of ", end - begin, " inputs"));
  }
  return Inputs(begin, end);
}

int64_t NodeCall::ConstantInt(int input, std::string_view what) const {
  const Ints values = ConstantInts((*this)[input], what);
  if (values.size() == 1) return values[0];
  Fail(Invalid(what, " must be one value, not ", values.size()));
  return 0;
}

std::optional<NodeCall> NodeCall::Producer(int input) const {
  for (const FlatNode* reader = node_; input < std::ssize(reader->inputs); input = 0) {
    const Edge edge = reader->inputs[input];
    if (translator_->IsFed(edge)) break;
    reader = &translator_->graph()[edge.node];
    if (reader->op != "Identity") return NodeCall(*translator_, edge.node);
  }
  return std::nullopt;
}

const Attr& NodeCall::Read(std::string_view name, AttrKind kind, bool is_list) const {
  static const Attr none;
  const auto found = node_->def->attrs.find(name);
  if (found == node_->def->attrs.end()) return none;
  record_.Read(Part::kAttribute, name);
  const absl::Status checked = CheckKind(name, found->second, kind, is_list);
  Fail(checked);
  return checked.ok() ? found->second : none;
}

void NodeCall::Require(std::string_view name) const {
  Fail(Invalid("it lacks the attribute '", name, "'"));
}

int64_t NodeCall::Int(std::string_view name, std::optional<int64_t> usual) const {
  const auto& values = One(name, AttrKind::kInt).ints;
  if (values.empty() && !usual) Require(name);
  return values.empty() ? usual.value_or(0) : values[0];
}

int64_t NodeCall::Axis(std::string_view name, std::optional<int64_t> usual) const {
  return BoundedAxis(builder(), Int(name, usual), name);
}

int64_t NodeCall::AxisOperand(int input) const {
  return BoundedAxis(builder(), ConstantInt(input, "the axis"), "axis");
}

bool NodeCall::Flag(std::string_view name, bool usual) const {
  const auto& values = One(name, AttrKind::kBool).ints;
  return values.empty() ? usual : values[0] != 0;
}

float NodeCall::Real(std::string_view name, std::optional<float> usual) const {
  const auto& values = One(name, AttrKind::kReal).reals;
  if (values.empty() && !usual) Require(name);
  return values.empty() ? usual.value_or(0) : values[0];
}

std::string_view NodeCall::Text(std::string_view name,
                                std::optional<std::string_view> usual) const {
  const auto& values = One(name, AttrKind::kText).texts;
  if (values.empty() && !usual) Require(name);
  return values.empty() ? usual.value_or("") : values[0];
}

std::string_view NodeCall::Choice(std::string_view name, std::string_view choices) const {
  const std::string_view first = choices.substr(0, choices.find(' '));
  const std::string_view text = Text(name, first);
  if (IsOneOf(text, choices)) return text;
  Fail(Unsupported("the ", name, " cannot be '", text, "'"));
  return first;
}

ElementType NodeCall::Type(std::string_view name, std::optional<DataType> usual) const {
  const auto& values = One(name, AttrKind::kType).ints;
  if (values.empty() && !usual) Require(name);
  const absl::StatusOr<ElementType> type =
      ElementTypeFor(values.empty() ? usual.value_or(kDtFloat) : values[0]);
  Fail(type.status());
  return type.value_or(ElementType::kF32);
}

std::vector<ElementType> NodeCall::Types(std::string_view name) const {
  std::vector<ElementType> types;
  for (const DataType stated : ListOf(name, AttrKind::kType).ints) {
    const absl::StatusOr<ElementType> type = ElementTypeFor(stated);
    Fail(type.status());
    types.push_back(type.value_or(ElementType::kF32));
  }
  return types;
}

void NodeCall::Finish(const Exprs& results, bool takes_complex) const {
  if (!builder().ok()) return;
  uint32_t result_types = 0;
  for (const Expr result : results) result_types |= BitOf(result.type());
  uint32_t all_types = result_types;
  for (const Edge input : node_->inputs) all_types |= BitOf(translator_->ValueOf(input).type());
  for (const auto& [name, attr] : node_->def->attrs) {
    if (node_->op != node_->def->op) break;
    const bool of_result = IsOneOf(name, kResultTypeAttrs);
    if (!of_result && !IsOneOf(name, kOperandTypeAttrs)) continue;
    for (const DataType stated : Read(name, AttrKind::kType, attr.is_list).ints) {
      // A variable is translated as its value, and a list as its items.
      if (stated == kDtResource || stated == kDtVariant) continue;
      // So is the flow of a TensorArray.
      if (stated == kDtFloat &&
          (node_->Is("Identity") || node_->Is("Enter") || node_->Is("NextIteration")))
        continue;
      const absl::StatusOr<ElementType> type =
          takes_complex ? CarrierTypeFor(stated) : ElementTypeFor(stated);
      if (!type.ok()) Fail(type.status());
      if (type.ok() && ((of_result ? result_types : all_types) & BitOf(*type)) != 0) continue;
      Fail(Unsupported("the attribute '", name, "' is ", TypeName(stated), ", but none of its ",
                       of_result ? "results" : "tensors", " is"));
    }
  }
  Fail(record_.Check());
}

}  // namespace infer::tf
