#include "import/tflite/options.h"

#include <flatbuffers/flexbuffers.h>

#include <optional>
#include <vector>

#include "base/errors.h"
#include "import/kit/name_list.h"

namespace infer::tflite {
namespace {

class FieldReader {
 public:
  FieldReader(const FlatFile& file, const fb::AnyTable* table)
      : verifier_(reinterpret_cast<const uint8_t*>(file.tables().data()), file.tables().size()),
        table_(reinterpret_cast<const flatbuffers::Table*>(table)) {}

  bool ok() const { return ok_; }

  // The first from `slot` on that the table has.
  std::optional<int> FirstPresent(int slot) const {
    const int end =
        table_ == nullptr
            ? 0
            : flatbuffers::ReadScalar<flatbuffers::voffset_t>(table_->GetVTable()) / 2 - 2;
    while (slot < end && !table_->CheckField(OffsetOf(slot))) ++slot;
    return slot < end ? std::optional(slot) : std::nullopt;
  }

  absl::StatusOr<TensorFlowOp::Attribute> Read(int slot, char type) {
    switch (type) {
      case 'b':
        return Scalar<uint8_t>(slot, 0) != 0;
      case 'y':
        return Scalar<uint8_t>(slot, 1) != 0;
      case 'c':
        return int64_t{Scalar<uint8_t>(slot, 0)};
      case 't':
        return ElementTypeFor(Scalar<uint8_t>(slot, 0));
      case 'i':
        return int64_t{Scalar<int32_t>(slot, 0)};
      case 'd':
        return int64_t{Scalar<int32_t>(slot, 1)};
      case 'l':
        return Scalar<int64_t>(slot, 0);
      case 'f':
        return Scalar<float>(slot, 0);
      case 'I':
        return ListOf(List<int32_t>(slot));
      case 'L':
        return ListOf(List<int64_t>(slot));
      case 'F':
        return Copied<std::vector<float>>(List<float>(slot));
      default:
        return Copied<std::string>(List<char>(slot));
    }
  }

 private:
  static flatbuffers::voffset_t OffsetOf(int slot) { return flatbuffers::FieldIndexToOffset(slot); }

  template <typename Copy, typename T>
  static Copy Copied(const flatbuffers::Vector<T>* list) {
    return list == nullptr ? Copy() : Copy(list->begin(), list->end());
  }

  template <typename T>
  T Scalar(int slot, T usual) {
    if (table_ == nullptr) return usual;
    ok_ = ok_ && table_->VerifyField<T>(verifier_, OffsetOf(slot), sizeof(T));
    return ok_ ? table_->GetField<T>(OffsetOf(slot), usual) : usual;
  }

  template <typename T>
  const flatbuffers::Vector<T>* List(int slot) {
    if (table_ == nullptr) return nullptr;
    ok_ = ok_ && table_->VerifyOffset(verifier_, OffsetOf(slot));
    const auto* list =
        ok_ ? table_->GetPointer<const flatbuffers::Vector<T>*>(OffsetOf(slot)) : nullptr;
    ok_ = ok_ && verifier_.VerifyVector(list);
    return ok_ ? list : nullptr;
  }

  flatbuffers::Verifier verifier_;
  const flatbuffers::Table* table_;
  bool ok_ = true;
};

// Null unless the bytes are a FlexBuffer.
flexbuffers::Reference FlexRootOf(const std::string& bytes) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  std::vector<uint8_t> seen;
  return flexbuffers::VerifyBuffer(data, bytes.size(), &seen)
             ? flexbuffers::GetRoot(data, bytes.size())
             : flexbuffers::Reference();
}

bool IsWhole(const flexbuffers::Reference& value) { return value.IsIntOrUint() || value.IsBool(); }

template <typename List>
std::optional<AttributeValue> ListAttribute(const List& list) {
  std::vector<int64_t> integers;
  std::vector<float> reals;
  for (size_t i = 0; i < list.size(); ++i) {
    if (!IsWhole(list[i]) && !list[i].IsFloat()) return std::nullopt;
    if (IsWhole(list[i])) integers.push_back(list[i].AsInt64());
    reals.push_back(list[i].AsFloat());
  }
  return integers.size() == reals.size() ? AttributeValue(integers) : AttributeValue(reals);
}

std::optional<AttributeValue> AttributeOf(const flexbuffers::Reference& value) {
  if (IsWhole(value)) return value.AsInt64();
  if (value.IsFloat()) return value.AsFloat();
  if (value.IsString()) return value.AsString().str();
  if (value.IsBlob())
    return std::string(value.AsBlob().data(), value.AsBlob().data() + value.AsBlob().size());
  if (value.IsTypedVector()) return ListAttribute(value.AsTypedVector());
  if (value.IsFixedTypedVector()) return ListAttribute(value.AsFixedTypedVector());
  return value.IsUntypedVector() ? ListAttribute(value.AsVector()) : std::nullopt;
}

}  // namespace

absl::StatusOr<Options> ReadOptions(const FlatFile& file, const fb::Operator& op,
                                    const OptionsLayout& layout) {
  constexpr int kLater = 200;
  const bool is_later = op.later_options_kind() != 0;
  const int table = is_later ? kLater + op.later_options_kind() : op.options_kind();
  FieldReader reader(file, table == 0 ? nullptr : is_later ? op.later_options() : op.options());
  const std::vector<std::string_view> fields = WordsOf(layout.fields);
  if (const auto slot =
          reader.FirstPresent(table == layout.table ? static_cast<int>(fields.size()) : 0))
    return Unsupported("it has an option that libinfer does not read: field ", *slot, " of table ",
                       table);
  Options options;
  for (int slot = 0; const std::string_view field : fields) {
    if (field != "-") {
      INFER_ASSIGN_OR_RETURN(options[std::string(field.substr(0, field.size() - 2))],
                             reader.Read(slot, field.back()));
    }
    ++slot;
  }
  if (!reader.ok()) return Invalid("its options are damaged");
  return options;
}

absl::StatusOr<Attributes> ReadCustomOptions(const std::string& bytes) {
  if (bytes.empty()) return Attributes();
  const flexbuffers::Reference root = FlexRootOf(bytes);
  if (!root.IsMap()) return Attributes{{"custom_options", bytes}};
  const flexbuffers::Map map = root.AsMap();
  constexpr size_t kMostOptions = 1000;
  if (map.Keys().size() != map.Values().size() || map.size() > kMostOptions)
    return Invalid("its options are damaged");
  Attributes attributes;
  for (size_t i = 0; i < map.size(); ++i) {
    // The verifier does not look for a key's end, but the string has a zero after its last byte.
    const char* key = map.Keys()[i].AsKey();
    if (key < bytes.data() || key > bytes.data() + bytes.size())
      return Invalid("its options are damaged");
    const std::optional<AttributeValue> value = AttributeOf(map.Values()[i]);
    if (!value) return Attributes{{"custom_options", bytes}};
    attributes[key] = *value;
  }
  return attributes;
}

absl::StatusOr<std::string> ReadFlexNode(const std::string& bytes) {
  const flexbuffers::Reference root = FlexRootOf(bytes);
  if (!root.IsUntypedVector() || root.AsVector().size() != 2 || !root.AsVector()[1].IsString())
    return Invalid("its options do not hold a TensorFlow node");
  return root.AsVector()[1].AsString().str();
}

}  // namespace infer::tflite
