#ifndef INFER_RUNTIME_CACHE_FINDER_H_
#define INFER_RUNTIME_CACHE_FINDER_H_

#include <map>
#include <span>
#include <vector>

#include "plan/program.h"
#include "runtime/size_box.h"

namespace infer {

// Tells from the points of a rehearsal which carried inputs are caches, and so start empty. A
// history that a convolution needs whole is none: the size of an output follows its length.
class CacheFinder {
 public:
  CacheFinder(const SizeBox& box, std::span<const Update> carried)
      : box_(box), carried_(carried), growths_(carried.size()) {}

  void Add(const std::vector<Fact>& inputs, const std::vector<Fact>& outputs);
  // The axes along which carried value `index` grows, if it is a cache.
  Ints AxesOf(size_t index) const;

 private:
  // A bit for each axis.
  struct Growth {
    uint64_t from_empty = 0;
    uint64_t past_bound = 0;
  };

  const SizeBox& box_;
  std::span<const Update> carried_;
  std::vector<Growth> growths_;
  std::map<Ints, Ints> sizes_;  // Those of the other outputs, by those of the other inputs.
  bool state_sizes_outputs_ = false;
};

}  // namespace infer

#endif  // INFER_RUNTIME_CACHE_FINDER_H_
