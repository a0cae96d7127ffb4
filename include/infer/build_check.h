#ifndef INFER_INCLUDE_INFER_BUILD_CHECK_H_
#define INFER_INCLUDE_INFER_BUILD_CHECK_H_

// Stops the compilation of a program that cannot use the C++ API.

#if __cplusplus < 202002L
// Unlike #error, a missing file ends it here, before the hundreds of errors that would follow.
#include "libinfer needs C++20: compile with -std=c++20, or use the C API in <infer/c_api.h>"
#endif

#include "absl/base/config.h"

// Another Abseil lays out its Status in another way. Such a program would link, and then crash.
#if __has_include("infer/built_with.h")
#include "infer/built_with.h"

#define INFER_QUOTE_TOKENS(...) #__VA_ARGS__
#define INFER_QUOTE(...) INFER_QUOTE_TOKENS(__VA_ARGS__)
static_assert(__builtin_strcmp(INFER_QUOTE(ABSL_LTS_RELEASE_VERSION ABSL_NAMESPACE_BEGIN),
                               INFER_BUILT_WITH_ABSEIL) == 0,
              "libinfer was built against another Abseil (" INFER_BUILT_WITH_ABSEIL
              "): build both against the same one, or use the C API in <infer/c_api.h>");
#undef INFER_QUOTE
#undef INFER_QUOTE_TOKENS
#endif

#endif  // INFER_INCLUDE_INFER_BUILD_CHECK_H_
