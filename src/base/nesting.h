#ifndef INFER_SRC_BASE_NESTING_H_
#define INFER_SRC_BASE_NESTING_H_

namespace infer {

// The most that Limits::max_nesting can allow. Loading sets a stack aside for each level.
inline constexpr int kDeepestNesting = 4096;

}  // namespace infer

#endif  // INFER_SRC_BASE_NESTING_H_
