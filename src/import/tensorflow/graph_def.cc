#include "import/tensorflow/graph_def.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/errors.h"

namespace infer::tf {
namespace {

struct KnownType {
  std::string_view name;
  std::optional<ElementType> element = {};
};

// By TensorFlow's number.
constexpr KnownType kKnownTypes[] = {
    {"unknown"},
    {"float", ElementType::kF32},
    {"double", ElementType::kF64},
    {"int32", ElementType::kI32},
    {"uint8", ElementType::kU8},
    {"int16", ElementType::kI16},
    {"int8", ElementType::kI8},
    {"string", ElementType::kString},
    {"complex64"},
    {"int64", ElementType::kI64},
    {"bool", ElementType::kBool},
    {"qint8"},
    {"quint8"},
    {"qint32"},
    {"bfloat16", ElementType::kBf16},
    {"qint16"},
    {"quint16"},
    {"uint16", ElementType::kU16},
    {"complex128"},
    {"half", ElementType::kF16},
    {"resource"},
    {"variant"},
    {"uint32", ElementType::kU32},
    {"uint64", ElementType::kU64},
};

const KnownType& KnownTypeOf(DataType type) {
  constexpr DataType kReference = 100;
  if (type > kReference) type -= kReference;
  return kKnownTypes[type > 0 && type < std::ssize(kKnownTypes) ? type : 0];
}

}  // namespace

absl::StatusOr<ElementType> ElementTypeFor(DataType type) {
  const KnownType& known = KnownTypeOf(type);
  if (known.element) return *known.element;
  return Unsupported("tensors of ", known.name, " type are not supported");
}

std::string TypeName(DataType type) {
  const KnownType& known = KnownTypeOf(type);
  return std::string(known.element ? NameOf(*known.element) : known.name);
}

DataType DataTypeNamed(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(std::string(name));
  const auto* found = std::ranges::find_if(
      kKnownTypes, [&](const KnownType& known) { return lower == Cat("dt_", known.name); });
  return found == std::end(kKnownTypes) ? kDtUnknown : found - std::begin(kKnownTypes);
}

Fact FactOf(ElementType type, const PartialShape& shape) {
  return shape ? Fact::Of(type, *shape) : Fact::Unranked(type);
}

const Attr& NodeDef::attr(std::string_view key) const {
  static const Attr none;
  const auto found = attrs.find(key);
  return found == attrs.end() ? none : found->second;
}

int64_t NodeDef::Int(std::string_view key, int64_t usual) const {
  const auto& list = attr(key).ints;
  return list.empty() ? usual : list.front();
}

std::string_view NodeDef::Text(std::string_view key, std::string_view usual) const {
  const auto& list = attr(key).texts;
  return list.empty() ? usual : list.front();
}

}  // namespace infer::tf
