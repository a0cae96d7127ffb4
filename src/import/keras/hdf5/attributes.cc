#include "import/keras/hdf5/attributes.h"

#include "import/keras/hdf5/array_type.h"
#include "import/keras/hdf5/btrees.h"

namespace infer::keras::hdf5 {
namespace {

constexpr std::string_view kAttribute = "an attribute";

std::string_view UpToNull(std::string_view text) { return text.substr(0, text.find('\0')); }

void AddAttribute(Image& image, Cursor message, Attributes& attributes) {
  const uint64_t version = message.Number(1);
  const uint64_t flags = message.Number(1) * (version > 1 ? 1 : 0);
  const uint64_t name_size = message.Number(2);
  const uint64_t type_size = message.Number(2);
  const uint64_t space_size = message.Number(2);
  message.Check(version >= 1 && version <= 3);
  if (version == 3) message.Skip(1);
  const auto field = [&](uint64_t size) {
    return message.Take(version == 1 ? size + -size % 8 : size).substr(0, size);
  };
  const std::string_view name = UpToNull(field(name_size));
  const Attribute attribute = {{MessageType::kDatatype, (flags & 1) != 0, field(type_size)},
                               {MessageType::kDataspace, (flags & 2) != 0, field(space_size)},
                               message.rest()};
  Must(image.budget().ChargeBytes(2 * sizeof(Attributes::value_type)));
  message.Check(attributes.emplace(name, attribute).second);
}

}  // namespace

Attributes ReadAttributes(Objects& objects, const ObjectHeader& header) {
  Image& image = objects.image();
  Attributes attributes;
  for (const HeaderMessage& message : header.messages()) {
    if (message.type != MessageType::kAttribute) continue;
    AddAttribute(image, objects.Body(message), attributes);
  }
  std::optional<Cursor> info = objects.Body(header, MessageType::kAttributeInfo);
  if (!info) return attributes;
  info->Expect("", 0);
  if ((info->Number(1) & 1) != 0) info->Skip(2);
  const uint64_t heap = info->Address();
  if (heap == kUndefined) return attributes;
  WalkBtree2(image, info->Address(), [&](Cursor record) {
    const std::string_view id = record.Take(8);
    const std::string_view message = (record.Number(1) & 2) != 0
                                         ? objects.SharedInHeap(MessageType::kAttribute, id)
                                         : objects.Heap(heap).Object(id);
    AddAttribute(image, image.Over(message, kAttribute), attributes);
  });
  return attributes;
}

std::vector<std::string> ReadStrings(Objects& objects, const Attribute& attribute) {
  Image& image = objects.image();
  const Datatype type = ReadDatatype(objects.Body(attribute.type));
  const int64_t count = ReadDataspace(objects.Body(attribute.space)).count;
  Cursor values = image.Over(attribute.values, kAttribute);
  // NumPy gives an empty list the type of a float.
  values.Check(count == 0 || type.fixed_string || type.variable_string);
  std::vector<std::string> strings;
  for (int64_t i = 0; i < count; ++i) {
    std::string_view text = values.Take(type.size);
    if (type.variable_string) {
      Cursor place = image.Over(text, kAttribute);
      const uint64_t length = place.Number(4);
      const uint64_t collection = place.Address();
      text = length == 0 ? "" : objects.Global(collection, place.Number(4));
      text = image.Over(text, kAttribute).Take(length);
    }
    Must(image.budget().ChargeBytes(sizeof(std::string) + text.size()));
    strings.emplace_back(UpToNull(text));
  }
  return strings;
}

}  // namespace infer::keras::hdf5
