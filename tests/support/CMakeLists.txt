add_library(infer_test_support STATIC
  guarded_buffer.cc
  temp_folder.cc
  tensors.cc
)
infer_set_compile_options(infer_test_support)
target_link_libraries(infer_test_support PUBLIC infer_internal GTest::gtest)
