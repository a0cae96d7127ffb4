#include "kernels/reference/text/features.h"

#include <protozero/pbf_reader.hpp>

#include "base/errors.h"
#include "kernels/interruption.h"

namespace infer::reference {
namespace {

using protozero::pbf_wire_type;

std::string_view TakeMessage(protozero::pbf_reader& reader) {
  if (reader.wire_type() != pbf_wire_type::length_delimited)
    throw protozero::unknown_pbf_wire_type_exception();
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

// Calls `use(reader)`, which takes the value, for each field with that tag.
template <typename Use>
void ForEachField(std::string_view message, protozero::pbf_tag_type tag, Use use) {
  Interruption::Report(std::ssize(message) + 50);
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next(tag);) use(reader);
}

template <typename Body>
absl::Status Parsing(Body body) {
  try {
    return body();
  } catch (const protozero::exception&) {
    return Invalid("the string is not a serialised tf.train.Example, or is damaged");
  }
}

// Numbers may be packed or not.
void ReadValue(protozero::pbf_reader& reader, ElementType type, PartSink& sink) {
  if (type == ElementType::kI64 && reader.wire_type() == pbf_wire_type::varint)
    return sink.Add(reader.get_int64());
  if (type == ElementType::kF32 && reader.wire_type() == pbf_wire_type::fixed32)
    return sink.Add(reader.get_float());
  if (type == ElementType::kString || reader.wire_type() != pbf_wire_type::length_delimited)
    return sink.Add(TakeMessage(reader));
  if (type == ElementType::kF32) {
    for (const float value : reader.get_packed_float()) sink.Add(value);
  } else {
    for (const int64_t value : reader.get_packed_int64()) sink.Add(value);
  }
}

}  // namespace

absl::Status ForEachFeature(std::string_view example, bool lists,
                            absl::FunctionRef<void(std::string_view, std::string_view)> use) {
  const auto read_entry = [&](protozero::pbf_reader& entry) {
    const std::string_view bytes = TakeMessage(entry);
    std::string_view parts[2];  // The key and the value.
    for (const int i : {0, 1})
      ForEachField(bytes, i + 1,
                   [&](protozero::pbf_reader& part) { parts[i] = TakeMessage(part); });
    use(parts[0], parts[1]);
  };
  return Parsing([&] {
    ForEachField(
        example, lists ? /*feature_lists*/ 2 : /*features*/ 1,
        [&](protozero::pbf_reader& map) { ForEachField(TakeMessage(map), 1, read_entry); });
    return absl::OkStatus();
  });
}

absl::Status ReadFeatureValues(std::string_view feature, ElementType type, PartSink& sink) {
  return Parsing([&] {
    // The fields bytes_list, float_list and int64_list.
    constexpr ElementType kByTag[] = {ElementType::kString, ElementType::kF32, ElementType::kI64};
    protozero::pbf_reader reader(feature.data(), feature.size());
    if (!reader.next()) return absl::OkStatus();
    if (reader.tag() > std::size(kByTag)) throw protozero::invalid_tag_exception();
    if (kByTag[reader.tag() - 1] != type)
      return Invalid("the feature holds ", kByTag[reader.tag() - 1], ", not ", type);
    ForEachField(TakeMessage(reader), 1,
                 [&](protozero::pbf_reader& value) { ReadValue(value, type, sink); });
    return absl::OkStatus();
  });
}

absl::Status ReadFeatureSteps(std::string_view list, PartSink& sink) {
  return Parsing([&] {
    ForEachField(list, 1, [&](protozero::pbf_reader& step) { sink.Add(TakeMessage(step)); });
    return absl::OkStatus();
  });
}

}  // namespace infer::reference
