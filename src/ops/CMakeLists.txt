infer_add_layer(ops base)
infer_add_sources(ops
  checks.cc
  convolution/convolution.cc
  convolution/overlap_add.cc
  convolution/pooling.cc
  convolution/window.cc
  custom.cc
  dim.cc
  elementwise/bit_cast.cc
  elementwise/elementwise.cc
  elementwise/random.cc
  elementwise/rotary.cc
  fact.cc
  fields.cc
  media/decoding.cc
  movement/indexing.cc
  movement/movement.cc
  movement/reshape.cc
  movement/write_rows.cc
  op.cc
  polynomial.cc
  product/algebra.cc
  product/attention.cc
  product/block_codes.cc
  product/fourier.cc
  product/matmul.cc
  product/quantized.cc
  product/recurrent.cc
  reduction/forest.cc
  reduction/normalization.cc
  reduction/reduction.cc
  reduction/selection.cc
  sampling/resize.cc
  sampling/sampling.cc
  size_algebra.cc
  text/examples.cc
  text/lookup.cc
  text/parts.cc
  text/string_map.cc
)
if(INFER_RE2_LIBRARY)
  infer_add_sources(ops text/regex.cc)
  # An object of its own, which the library for plug-ins leaves out.
  set_source_files_properties(text/regex.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(infer_layer_ops SYSTEM PRIVATE ${INFER_RE2_INCLUDE_DIR})
else()
  infer_add_sources(ops text/no_regex.cc)
endif()
