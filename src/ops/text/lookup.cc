#include "ops/text/lookup.h"

#include <bit>
#include <functional>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

absl::Status CheckKeys(const Fact& x) {
  return IsString(x.type) ? absl::OkStatus() : CheckType(x, ElementType::kI64, "the keys");
}

}  // namespace

int64_t KeySlots::CountFor(int64_t keys) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * keys + 1)));
}

// An address salts the hashes, so that no fixed set of keys crowds one part of every table.
KeySlots::KeySlots(ElementType type, const void* keys, std::span<int64_t> slots)
    : of_strings_(IsString(type)),
      keys_(keys),
      slots_(slots),
      salt_(reinterpret_cast<uintptr_t>(slots.data()) * 0x9e3779b97f4a7c15 | 1) {}

std::string_view KeySlots::BytesOf(const void* keys, int64_t index) const {
  if (of_strings_) return static_cast<const std::string_view*>(keys)[index];
  return {static_cast<const char*>(keys) + index * sizeof(int64_t), sizeof(int64_t)};
}

int64_t& KeySlots::Find(const void* others, int64_t index) const {
  const std::string_view key = BytesOf(others, index);
  for (size_t at = std::hash<std::string_view>()(key) * salt_ >> 24;; ++at) {
    int64_t& slot = slots_[at & (slots_.size() - 1)];
    if (slot == kFree || BytesOf(keys_, slot) == key) return slot;
  }
}

KeyIndex::KeyIndex(Tensor keys)
    : keys_(std::move(keys)),
      slots_(KeySlots::CountFor(static_cast<int64_t>(keys_.size())), KeySlots::kFree),
      table_(keys_.type(), keys_.data(), slots_) {
  for (auto i = static_cast<int64_t>(keys_.size()) - 1; i >= 0; --i)
    table_.Find(keys_.data(), i) = i;
}

std::string ToString(const std::shared_ptr<const KeyIndex>& index) {
  return Cat(reinterpret_cast<uintptr_t>(index.get()));
}

Inferred Lookup::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckKeys(in[0]));
  INFER_RETURN_IF_ERROR(CheckType(in[0], index->keys().type(), "the keys"));
  return One(in[0].Like(ElementType::kI64));
}

Inferred FirstEqual::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckKeys(in[0]));
  INFER_RETURN_IF_ERROR(CheckRank(in[0], 1, "the keys"));
  return One(Fact::Of(ElementType::kI64, {in[0].dim(0)}));
}

}  // namespace infer::op
