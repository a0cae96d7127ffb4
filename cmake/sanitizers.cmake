# For this project's own checks; docs/testing.md has the commands. These flags reach every target.
set(INFER_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
option(INFER_FUZZ "Build the fuzzer, and the library with the coverage that guides it (Clang)" OFF)

if(INFER_SANITIZE)
  add_compile_definitions(INFER_SANITIZED)
  # Debian's Abseil is built without the checks of virtual tables and function types.
  add_compile_options(-fsanitize=${INFER_SANITIZE} -fno-sanitize-recover=all -fno-sanitize=vptr
                      $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function> -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${INFER_SANITIZE})
endif()
if(INFER_FUZZ)
  add_compile_definitions(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
  # Tracing comparisons would slow the kernels tenfold, and the mutators know the formats anyway.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,stack-depth)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()
