#ifndef INFER_SRC_BASE_PERMUTATION_H_
#define INFER_SRC_BASE_PERMUTATION_H_

#include "base/sizes.h"

// Permutations of axes, as NumPy's transpose takes them: axis i of the result is axis perm[i] of
// the source.

namespace infer {

Ints IdentityPermutation(int rank);
Ints ChannelsLastPermutation(int rank);   // NCHW to NHWC.
Ints ChannelsFirstPermutation(int rank);  // NHWC to NCHW.
Ints Inverse(const Ints& perm);
bool IsIdentity(const Ints& perm);

// result[i] = values[perm[i]]. Transposing by p and then by q is transposing by Permuted(p, q).
Ints Permuted(const Ints& values, const Ints& perm);

// Whether the transposition leaves every element where it is, since only axes of size 1 move.
bool KeepsOrder(const Shape& shape, const Ints& perm);

}  // namespace infer

#endif  // INFER_SRC_BASE_PERMUTATION_H_
