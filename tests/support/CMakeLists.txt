add_library(infer_test_support STATIC
  allocation_counter.cc
  guarded_buffer.cc
  guarded_run.cc
  onnx_text.cc
  op_text.cc
  plan_audit.cc
  process.cc
  sketch.cc
  temp_folder.cc
  tensors.cc
  terms.cc
)
infer_set_compile_options(infer_test_support)
target_link_libraries(infer_test_support PUBLIC infer_internal GTest::gtest)

# Every test program shares this target's precompiled headers.
add_library(infer_test_main STATIC main.cc)
infer_set_test_options(infer_test_main)
infer_precompile_headers(infer_test_main <gtest/gtest.h>)
target_link_libraries(infer_test_main PUBLIC infer_test_support)
