# The flags for this project's own targets. Nothing here reaches a parent project.
function(infer_set_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers
    # GCC 12 sees overlaps, overruns and unset values in std::string and absl::InlinedVector that
    # are not there.
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds
      -Wno-stringop-overflow -Wno-stringop-overread -Wno-free-nonheap-object
      # A unity build makes every source look like a header to this one.
      -Wno-subobject-linkage>
    # Clang blames us for what libstdc++ 12's stable_sort calls.
    $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-deprecated-declarations>
    $<$<BOOL:${INFER_WERROR}>:-Werror>
    # The kernels are vectorised by hand, so -O3 buys only size and build time. A parent project
    # with no build type gets optimised kernels too.
    $<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-O2 -DNDEBUG>)
endfunction()

# The headers that nearly every file includes, parsed once. This halves the time of a build.
function(infer_precompile_headers target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <atomic> <cmath> <functional> <map> <memory> <mutex> <numeric> <optional>
    <span> <string> <unordered_map> <vector> <absl/container/inlined_vector.h>
    <absl/status/statusor.h> ${ARGN})
endfunction()
