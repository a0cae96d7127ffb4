#include "runtime/tape.h"

#include <utility>

#include "base/errors.h"
#include "base/permutation.h"

namespace infer {

Tape::Tape(SlidingState slide, ElementType type, Isa isa)
    : slide_(std::move(slide)), inverse_(Inverse(slide_.perm)), type_(type), isa_(isa) {}

Shape Tape::Kept(const Shape& declared) const { return Permuted(declared, slide_.perm); }

Shape Tape::Declared(const Shape& kept, int64_t rows) const {
  Shape shape = Permuted(kept, inverse_);
  shape[slide_.perm[slide_.axis]] = rows;
  return shape;
}

absl::Status Tape::Load(const Shape& declared, const void* data, MemoryAccount& account) {
  INFER_RETURN_IF_ERROR(account.Extend(destination_.buffer, Count(declared) * SizeOf(type_)));
  destination_.start = 0;
  shape_ = Kept(declared);
  row_bytes_ = Count(shape_, slide_.axis + 1, shape_.rank()) * static_cast<int64_t>(SizeOf(type_));
  CopyTransposed(data, type_, declared, slide_.perm, isa_, destination_.data());
  return absl::OkStatus();
}

void Tape::Store(void* data) const {
  CopyTransposed(destination_.data(), type_, shape_, inverse_, isa_, data);
}

void Tape::TakeOver(MemoryAccount& account, Tape& old, MemoryAccount& old_account) {
  if (account.TakeIfNoSmaller(destination_.buffer, old_account, old.destination_.buffer)) {
    destination_.start = old.destination_.start;
  } else {
    destination_.start = 0;
    std::copy_n(old.destination_.data(), old.state().bytes(), destination_.data());
  }
  std::swap(shape_, old.shape_);
  row_bytes_ = old.row_bytes_;
}

}  // namespace infer
