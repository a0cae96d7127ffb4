add_subdirectory(reference)
add_subdirectory(vendor)

infer_add_test(kernel_test
  chain_test.cc
  kernel_check.cc
  native/cpu_model_test.cc native/linear_test.cc
  native/any_type_test.cc
  native/decoding_test.cc
  native/map_test.cc
  native/low_precision_test.cc
  native/rows_test.cc
  native/special_test.cc
  panel_matrix_test.cc
  random_layers.cc
  vendor_duties.cc
)
