# Writes <infer/built_with.h>, by which <infer/build_check.h> tells whether a program has the Abseil
# that the library has: its release and its inline namespace.
get_target_property(abseil_includes absl::config INTERFACE_INCLUDE_DIRECTORIES)
list(TRANSFORM abseil_includes PREPEND -I)
set(probe ${PROJECT_BINARY_DIR}/CMakeFiles/abseil_identity.cc)
file(CONFIGURE OUTPUT ${probe} CONTENT [[
#include "absl/base/config.h"
#define QUOTE_TOKENS(...) #__VA_ARGS__
#define QUOTE(...) QUOTE_TOKENS(__VA_ARGS__)
abseil_identity QUOTE(ABSL_LTS_RELEASE_VERSION ABSL_NAMESPACE_BEGIN)
]])
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -E -P ${abseil_includes} ${probe}
                OUTPUT_VARIABLE expanded COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE ".*abseil_identity (\"[^\"]*\").*" "\\1" identity "${expanded}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/infer/built_with.h
     CONTENT "#define INFER_BUILT_WITH_ABSEIL @identity@\n" @ONLY)
