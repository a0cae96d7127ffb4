infer_add_layer(kernels ops platform)
infer_add_sources(kernels
  chain.cc
  copy.cc
  interruption.cc
  kernel_home.cc
  lowered_ops.cc
  panel_matrix.cc
  range_kernel.cc
  resize_taps.cc
  row_kernel.cc
  run_once.cc
  strided_view.cc
  weight_store.cc
)
add_subdirectory(reference)
add_subdirectory(native)
add_subdirectory(vendor)
