#ifndef INFER_SRC_OPS_TEXT_LOOKUP_H_
#define INFER_SRC_OPS_TEXT_LOOKUP_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/op.h"

// Finding keys, which are strings or i64, by their hashes.
namespace infer::op {

// A table of positions among some keys, in memory that someone else owns.
class KeySlots {
 public:
  static constexpr int64_t kFree = -1;

  static int64_t CountFor(int64_t keys);

  // There are CountFor slots, which start out free.
  KeySlots(ElementType type, const void* keys, std::span<int64_t> slots);

  // The slot that has the position of a key equal to `others[index]`, or else the free one for it.
  int64_t& Find(const void* others, int64_t index) const;

 private:
  std::string_view BytesOf(const void* keys, int64_t index) const;

  bool of_strings_;
  const void* keys_;
  std::span<int64_t> slots_;
  size_t salt_;
};

// The same for constant keys. Of equal ones, the first counts.
class KeyIndex {
 public:
  explicit KeyIndex(Tensor keys);
  KeyIndex(const KeyIndex&) = delete;
  KeyIndex& operator=(const KeyIndex&) = delete;

  const Tensor& keys() const { return keys_; }
  // -1 if there is none.
  int64_t PositionOf(const void* others, int64_t index) const { return table_.Find(others, index); }

 private:
  Tensor keys_;
  std::vector<int64_t> slots_;
  KeySlots table_;
};

// Its address, since it is too large to compare.
std::string ToString(const std::shared_ptr<const KeyIndex>& index);

// (x): the i64 position of each element among the keys, or -1.
struct Lookup {
  static constexpr std::string_view kName = "Lookup";
  static constexpr Arity kArity = {1};
  static constexpr bool kTakesStrings = true;

  std::shared_ptr<const KeyIndex> index;
  INFER_FIELDS(index)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {in[0].dims()}; }
};

// (x [n]): for each element, the i64 position of the first that equals it.
struct FirstEqual {
  static constexpr std::string_view kName = "FirstEqual";
  static constexpr Arity kArity = {1};
  static constexpr bool kTakesStrings = true;

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {in[0].dims()}; }
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_TEXT_LOOKUP_H_
