#include "tests/fuzz/mutators.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <limits>
#include <map>
#include <string_view>
#include <vector>

#include "protozero/pbf_reader.hpp"
#include "protozero/varint.hpp"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace infer::fuzz {
namespace {

int64_t EdgeNumber(Dice& dice) {
  const int64_t power = int64_t{1} << (dice() % 63);
  const int64_t small = static_cast<int64_t>(dice() % 12) - 3;
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  const int64_t numbers[] = {small, small, small, 0, power, power - 1, -power, kMost, -kMost - 1};
  return numbers[dice() % std::size(numbers)];
}

// Keeps `part` among those met at `place`, and gives one of them.
std::string Exchange(const std::string& place, std::string_view part, Dice& dice) {
  constexpr size_t kMostKept = 256;
  constexpr size_t kLongest = 1024;
  static auto& kept = *new std::map<std::string, std::vector<std::string>>;
  if (part.size() > kLongest || (kept.size() > kLongest && !kept.contains(place))) return "";
  std::vector<std::string>& parts = kept[place];
  if (parts.size() < kMostKept) parts.emplace_back(part);
  parts[dice() % parts.size()] = part;
  return parts[dice() % parts.size()];
}

struct Field {
  std::string_view whole;
  std::string_view payload;  // Of a field with a length.
  uint32_t key = 0;
};

std::vector<Field> FieldsOf(std::string_view bytes) {
  std::vector<Field> fields;
  try {
    for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.length() > 0;) {
      const char* start = reader.data().data();
      reader.next();
      Field field = {.key = reader.tag_and_type()};
      if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = reader.get_view();
        field.payload = {view.data(), view.size()};
      } else {
        reader.skip();
      }
      field.whole = {start, reader.data().data()};
      fields.push_back(field);
    }
  } catch (const protozero::exception&) {
    fields.clear();
  }
  return fields;
}

std::string Varint(uint64_t value) {
  char bytes[protozero::max_varint_length];
  return {bytes, bytes + protozero::add_varint_to_buffer(bytes, value)};
}

bool MutateMessage(std::string& bytes, std::string place, Dice& dice) {
  const std::vector<Field> fields = FieldsOf(bytes);
  if (fields.empty()) return false;
  // Half of the time a large field is the likelier, since it holds more to change.
  const char* spot = bytes.data() + dice() % bytes.size();
  const Field field = dice() % 2 == 0 ? fields[dice() % fields.size()]
                                      : *std::ranges::find_if(fields, [&](const Field& each) {
                                          return spot < each.whole.data() + each.whole.size();
                                        });
  place += Varint(field.key);
  const std::string other = Exchange(place, field.whole, dice);
  const std::string choices[] = {"", other, other, std::string(field.whole) + other};
  std::string changed = choices[dice() % std::size(choices)];
  std::string payload(field.payload);
  if (field.key % 8 == 0 && dice() % 4 != 0) {
    changed = Varint(field.key) + Varint(EdgeNumber(dice));
  } else if (field.key % 8 == 2 && dice() % 8 != 0) {
    const bool nested = MutateMessage(payload, place, dice);
    const bool edited = !nested && dice() % 2 == 0;
    if (edited && payload.size() >= 8 && payload.size() % 8 == 0) {
      const int64_t number = EdgeNumber(dice);  // Perhaps these are a tensor's raw i64s.
      payload.replace(dice() % payload.size() / 8 * 8, 8, reinterpret_cast<const char*>(&number),
                      8);
    } else if (edited && !payload.empty() && dice() % 2 == 0) {
      payload.replace(dice() % payload.size(), 1, Varint(EdgeNumber(dice)));
    } else if (edited) {
      MutateBytes(payload, dice);
    }
    if (nested || edited) changed = Varint(field.key) + Varint(payload.size()) + payload;
  }
  bytes.replace(field.whole.data() - bytes.data(), field.whole.size(), changed);
  return true;
}

// Where the JSON value that starts at `at` ends.
size_t EndOfValue(std::string_view text, size_t at) {
  for (int depth = 0; at < text.size(); ++at) {
    if (text[at] == '"') at = std::min(text.find('"', at + 1), text.size() - 1);
    depth += text[at] == '[' || text[at] == '{' ? 1 : 0;
    if (depth == 0 && (text[at] == ',' || text[at] == ']' || text[at] == '}')) break;
    depth -= text[at] == ']' || text[at] == '}' ? 1 : 0;
  }
  return at;
}

}  // namespace

bool MutateProtobuf(std::string& bytes, Dice& dice) { return MutateMessage(bytes, "", dice); }

bool MutateJson(std::string& bytes, Dice& dice) {
  std::vector<std::pair<size_t, std::string>> values;  // Each one's start, and the key before it.
  std::string key;
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] == '"') {
      const size_t end = std::min(bytes.find('"', at + 1), bytes.size() - 1);
      if (bytes[end + 1] == ':') key = bytes.substr(at, end - at);
      at = end;
    } else if (bytes[at] == ':' || bytes[at] == '[' || bytes[at] == ',') {
      values.emplace_back(at + 1, key);
    }
  }
  if (values.empty()) return false;
  const auto& [start, place] = values[dice() % values.size()];
  const std::string value = bytes.substr(start, EndOfValue(bytes, start) - start);
  const std::string other = Exchange(place, value, dice);
  const std::string number = std::to_string(EdgeNumber(dice));
  const std::string choices[] = {
      other,  other,  other, number, number,  number, value + "," + other,
      "null", "true", "[]",  "{}",   "1e300", "\"\"", "[" + value + "]"};
  bytes.replace(start, value.size(), choices[dice() % std::size(choices)]);
  return true;
}

bool MutateInPlace(std::string& bytes, Dice& dice) {
  constexpr size_t kWidest = sizeof(int64_t);
  if (bytes.size() < 2 * kWidest) return false;
  const auto place = [&] {
    const size_t last = bytes.size() - kWidest;
    return std::min(bytes.find_first_not_of('\0', dice() % last), last - 3) + dice() % 4;
  };
  int64_t number = EdgeNumber(dice);
  if (dice() % 2 == 0) std::memcpy(&number, &bytes[place()], kWidest);
  std::memcpy(&bytes[place()], &number, size_t{1} << dice() % 4);
  return true;
}

bool MutateBytes(std::string& bytes, Dice& /*dice*/) {
  const size_t size = bytes.size();
  bytes.resize(size + 16);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  return true;
}

}  // namespace infer::fuzz
