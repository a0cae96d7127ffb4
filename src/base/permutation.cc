#include "base/permutation.h"

#include <algorithm>
#include <numeric>

namespace infer {

Ints IdentityPermutation(int rank) {
  Ints perm = Ints::Filled(rank, 0);
  std::iota(perm.begin(), perm.end(), 0);
  return perm;
}

Ints ChannelsLastPermutation(int rank) {
  Ints perm = IdentityPermutation(rank);
  if (rank > 2) std::rotate(perm.begin() + 1, perm.begin() + 2, perm.end());
  return perm;
}

Ints ChannelsFirstPermutation(int rank) { return Inverse(ChannelsLastPermutation(rank)); }

Ints Inverse(const Ints& perm) {
  Ints inverse = perm;
  for (int i = 0; i < perm.rank(); ++i) inverse[perm[i]] = i;
  return inverse;
}

bool IsIdentity(const Ints& perm) { return std::is_sorted(perm.begin(), perm.end()); }

Ints Permuted(const Ints& values, const Ints& perm) {
  Ints result;
  for (const int64_t axis : perm) result.push_back(values[axis]);
  return result;
}

bool KeepsOrder(const Shape& shape, const Ints& perm) {
  int64_t previous = -1;
  for (const int64_t axis : perm) {
    if (shape[axis] == 1) continue;
    if (axis < previous) return false;
    previous = axis;
  }
  return true;
}

}  // namespace infer
