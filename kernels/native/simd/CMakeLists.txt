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
