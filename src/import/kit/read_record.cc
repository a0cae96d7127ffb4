#include "import/kit/read_record.h"

#include <string>

#include "base/errors.h"

namespace infer {
namespace {

std::string_view NounFor(Part part) {
  constexpr std::string_view kNouns[] = {"attribute", "option", "argument", "operand", "weight"};
  return kNouns[static_cast<size_t>(part)];
}

}  // namespace

void ReadRecord::ExpectOperand(size_t index) {
  if (index >= unread_operands_.size()) unread_operands_.resize(index + 1);
  unread_operands_[index] = true;
}

void ReadRecord::Read(Part part, std::string_view name) {
  for (Named& named : named_) named.read |= named.part == part && named.name == name;
}

void ReadRecord::ReadOperand(size_t index) {
  if (index < unread_operands_.size()) unread_operands_[index] = false;
}

absl::Status ReadRecord::Check() const {
  constexpr int kShown = 10;
  std::string list;
  int count = 0;
  const auto add = [&](Part part, const auto&... name) {
    if (++count <= kShown) list += Cat(count > 1 ? ", the " : "the ", NounFor(part), " ", name...);
  };
  for (const Named& named : named_) {
    if (!named.read) add(named.part, "'", named.name, "'");
  }
  for (size_t i = 0; i < unread_operands_.size(); ++i) {
    if (unread_operands_[i]) add(Part::kOperand, i);
  }
  if (count == 0) return absl::OkStatus();
  if (count > kShown) list += Cat(" and ", count - kShown, " more");
  return Unsupported("libinfer does not know what to do with ", list,
                     ", which may change the answer");
}

absl::Status WrongKind(Part part, std::string_view name, std::string_view wanted) {
  return Invalid("the ", NounFor(part), " '", name, "' must be ", wanted);
}

}  // namespace infer
