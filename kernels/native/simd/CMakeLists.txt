target_sources(infer_objects PRIVATE
  blend.cc
  gemm.cc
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
