#include "import/tensorflow/message.h"

#include <cstring>
#include <protozero/pbf_reader.hpp>

#include "base/errors.h"

namespace infer::tf {
namespace {

struct WireField {
  bool has_length = false;
  int64_t number = 0;
  std::string_view bytes;
};

void ScanFields(std::string_view bytes, uint32_t field,
                absl::FunctionRef<void(const WireField&)> visit) {
  for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next(field);) {
    switch (reader.wire_type()) {
      case protozero::pbf_wire_type::varint:
        visit({.number = reader.get_int64()});
        break;
      case protozero::pbf_wire_type::fixed32:
        visit({.number = reader.get_fixed32()});
        break;
      case protozero::pbf_wire_type::fixed64:
        visit({.number = reader.get_sfixed64()});
        break;
      default:
        const protozero::data_view view = reader.get_view();
        visit({.has_length = true, .bytes = {view.data(), view.size()}});
    }
  }
}

}  // namespace

bool Message::Has(uint32_t field) const {
  return protozero::pbf_reader(bytes_.data(), bytes_.size()).next(field);
}

int64_t Message::Int(uint32_t field) const {
  int64_t last = 0;
  ScanFields(bytes_, field, [&](const WireField& found) { last = found.number; });
  return last;
}

std::string_view Message::Text(uint32_t field) const {
  std::string_view last;
  ScanFields(bytes_, field, [&](const WireField& found) { last = found.bytes; });
  return last;
}

void Message::ForEach(uint32_t field, absl::FunctionRef<void(Message)> visit) const {
  ScanFields(bytes_, field, [&](const WireField& found) {
    if (found.has_length) visit(Message(found.bytes));
  });
}

void Message::ForEachNumber(uint32_t field, int width,
                            absl::FunctionRef<void(int64_t)> visit) const {
  ScanFields(bytes_, field, [&](const WireField& found) {
    if (!found.has_length) visit(found.number);
    for (std::string_view rest = found.bytes; !rest.empty(); rest.remove_prefix(width)) {
      if (std::ssize(rest) < width) throw protozero::end_of_buffer_exception();
      uint64_t bits = width == 0 ? TakeVarint(rest) : 0;
      std::memcpy(&bits, rest.data(), width);
      visit(static_cast<int64_t>(bits));
    }
  });
}

absl::Status Decode(std::string_view what, absl::FunctionRef<absl::Status()> body) {
  try {
    return body();
  } catch (const protozero::exception& error) {
    return Invalid(what, " is damaged or cut short (", error.what(), "); copy the file again");
  }
}

uint64_t TakeVarint(std::string_view& bytes) {
  const char* next = bytes.data();
  const uint64_t value = protozero::decode_varint(&next, next + bytes.size());
  bytes.remove_prefix(next - bytes.data());
  return value;
}

}  // namespace infer::tf
