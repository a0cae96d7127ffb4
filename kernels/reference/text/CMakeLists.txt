target_include_directories(infer_layer_kernels SYSTEM PRIVATE ${INFER_PROTOZERO_INCLUDE_DIR})
infer_add_sources(kernels
  decoding.cc
  examples.cc
  features.cc
  hashes.cc
  lookup.cc
  parts.cc
  string_map.cc
)
