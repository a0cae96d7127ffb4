#include "kernels/kernel_home.h"

#include <algorithm>
#include <functional>

#include "base/sizes.h"

namespace infer {
namespace {

constexpr size_t kBlockAlignment = alignof(std::max_align_t);

// Comes before each KernelPart.
struct alignas(kBlockAlignment) BlockHeader {
  std::pmr::memory_resource* memory;
  size_t bytes;
};

}  // namespace

void* KernelPart::operator new(size_t bytes, std::pmr::memory_resource* memory) {
  bytes += sizeof(BlockHeader);
  return ::new (memory->allocate(bytes)) BlockHeader{memory, bytes} + 1;
}

void KernelPart::operator delete(void* part) {
  if (part == nullptr) return;
  BlockHeader* header = static_cast<BlockHeader*>(part) - 1;
  header->memory->deallocate(header, header->bytes);
}

std::pmr::memory_resource* KernelRequest::memory() const {
  return home != nullptr ? home : std::pmr::new_delete_resource();
}

void KernelHome::Clear() {
  // Other sizes may choose another kernel, and this holds any of the usual ones.
  constexpr size_t kLeastBytes = 1536;
  if (used_ > memory_.size()) memory_.resize(std::max(used_ * 3 / 2, kLeastBytes));
  used_ = 0;
}

const std::shared_ptr<const void>* KernelHome::FindForm(int operand, const FormKey& key) const {
  const auto found = std::ranges::find_if(forms_, [&](const KeptForm& kept) {
    return kept.operand == operand && kept.kind == key.kind && kept.numbers == key.numbers;
  });
  return found == forms_.end() ? nullptr : &found->form;
}

void KernelHome::KeepForm(int operand, const FormKey& key, std::shared_ptr<const void> form) {
  forms_.push_back({operand, key.kind, key.numbers, std::move(form)});
}

void* KernelHome::do_allocate(size_t bytes, size_t alignment) {
  const size_t start = used_;
  used_ += RoundUp(static_cast<int64_t>(bytes) + (bytes == 0 ? 1 : 0), kBlockAlignment);
  if (used_ <= memory_.size() && alignment <= kBlockAlignment) return memory_.data() + start;
  return std::pmr::new_delete_resource()->allocate(bytes, alignment);
}

void KernelHome::do_deallocate(void* block, size_t bytes, size_t alignment) {
  const std::less<const void*> before;
  if (before(block, memory_.data()) || !before(block, memory_.data() + memory_.size())) {
    std::pmr::new_delete_resource()->deallocate(block, bytes, alignment);
  }
}

}  // namespace infer
