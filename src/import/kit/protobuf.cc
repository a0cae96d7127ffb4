#include "import/kit/protobuf.h"

#include <bit>
#include <cstring>
#include <protozero/pbf_reader.hpp>

#include "base/errors.h"

namespace infer {

static_assert(std::endian::native == std::endian::little, "weights are copied as they are stored");

Wire Wire::Over(std::string_view bytes, std::string_view name) {
  const absl::StatusOr<FileImage> image =
      FileImage::Of(File::Borrow(std::as_bytes(std::span(bytes))));
  return {image.value_or(FileImage()), image.status(), name};
}

std::optional<uint64_t> TakeVarint(std::string_view& bytes) {
  try {
    const char* next = bytes.data();
    const uint64_t value = protozero::decode_varint(&next, next + bytes.size());
    bytes.remove_prefix(next - bytes.data());
    return value;
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
}

bool Fields::Next() {
  constexpr size_t kLongestHeader = size_t{2} * protozero::max_varint_length;
  if (rest_.empty()) return false;
  wire_.status.Update(wire_.image.Fetch(rest_.substr(0, kLongestHeader)));
  if (!wire_.status.ok()) return false;
  start_ = rest_.data();
  try {
    protozero::pbf_reader reader(rest_.data(), rest_.size());
    reader.next();
    tag_ = reader.tag();
    const char* const value = reader.data().data();
    if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      kind_ = Kind::kVarint;
      integer_ = reader.get_int64();
    } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      kind_ = Kind::kBytes;
      const protozero::data_view view = reader.get_view();
      bytes_ = {view.data(), view.size()};
    } else {
      reader.skip();
      bytes_ = {value, reader.data().data()};
      kind_ = bytes_.size() == 4 ? Kind::kFixed32 : Kind::kFixed64;
    }
    rest_.remove_prefix(rest_.size() - reader.length());
  } catch (const protozero::end_of_buffer_exception&) {
    Damaged(Cat("needs more than the ", rest_.size(), " bytes that are left"));
  } catch (const protozero::exception&) {
    Damaged("is not protobuf");
  }
  return wire_.status.ok();
}

int64_t Fields::Int() { return Expect(Kind::kVarint) ? integer_ : 0; }

uint32_t Fields::Fixed32() {
  uint32_t value = 0;
  if (Expect(Kind::kFixed32)) std::memcpy(&value, bytes_.data(), sizeof value);
  return value;
}

float Fields::Float() { return std::bit_cast<float>(Fixed32()); }

std::string_view Fields::Text() {
  const std::string_view text = Unread();
  wire_.status.Update(wire_.image.Fetch(text));
  return text;
}

std::string_view Fields::Unread() { return Expect(Kind::kBytes) ? bytes_ : std::string_view(); }

void Fields::EachInt(absl::FunctionRef<void(int64_t)> use) {
  if (kind_ == Kind::kVarint) {
    use(integer_);
    return;
  }
  const std::string_view packed = Text();
  const char* const end = packed.data() + packed.size();
  try {
    for (const char* at = packed.data(); at != end && wire_.status.ok();) {
      use(static_cast<int64_t>(protozero::decode_varint(&at, end)));
    }
  } catch (const protozero::exception&) {
    Damaged("is not a list of integers");
  }
}

std::string_view Fields::UnreadFixed(size_t width) {
  if (kind_ == Kind::kBytes && bytes_.size() % width == 0) return bytes_;
  return Expect(width == 4 ? Kind::kFixed32 : Kind::kFixed64) ? bytes_ : std::string_view();
}

bool Fields::Expect(Kind kind) {
  if (kind != kind_) Damaged("holds the wrong kind of value");
  return kind == kind_;
}

void Fields::Damaged(std::string_view why) {
  wire_.status.Update(Invalid(wire_.name, " is cut short or damaged: the field at byte ",
                              start_ - wire_.image.bytes().data(), " ", why));
}

}  // namespace infer
