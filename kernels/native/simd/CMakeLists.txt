target_sources(infer_objects PRIVATE
  bf16_tiles.cc
  blend.cc
  convert.cc
  gemm.cc
  int8_tiles.cc
  lrn.cc
  map.cc
  normalize.cc
  reduce.cc
  sliding.cc
  transpose.cc
  winograd.cc
)

# Each file includes itself once for every instruction set, so it must be compiled alone.
file(GLOB sources *.cc)
set_source_files_properties(${sources} TARGET_DIRECTORY infer_objects PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON)

# On x86, GCC interleaves the chains of MapValues only if it is told to schedule early.
set_source_files_properties(map.cc normalize.cc TARGET_DIRECTORY infer_objects PROPERTIES
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")

# Instrumented, these take longer to compile than all the other kernels. They are gemm.cc's tiles
# with another instruction, and their tests run between guard pages.
if(INFER_SANITIZE AND NOT INFER_FUZZ)
  set_source_files_properties(bf16_tiles.cc int8_tiles.cc TARGET_DIRECTORY infer_objects PROPERTIES
                              COMPILE_OPTIONS -fno-sanitize=all SKIP_PRECOMPILE_HEADERS ON)
endif()
