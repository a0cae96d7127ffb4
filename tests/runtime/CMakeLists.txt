infer_add_test(graph_builder_test eigen_test.cc graph_builder_test.cc pipeline_test.cc)
infer_add_test(session_state_test bounds_test.cc changing_shapes_test.cc decoder_test.cc
               random_series_test.cc random_stream.cc sample_decoders.cc state_test.cc streaming_test.cc
               strings_test.cc wrong_calls_test.cc)

find_package(nlohmann_json 3.11 REQUIRED)
infer_add_test(profiler_test profiler_test.cc)
target_link_libraries(profiler_test PRIVATE nlohmann_json::nlohmann_json)

add_library(test_plugin MODULE plugin.cc)
infer_set_test_options(test_plugin)
# GCC's unique symbols would keep the plug-in from being unloaded.
set_target_properties(test_plugin PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(test_plugin PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
target_link_libraries(test_plugin PRIVATE infer)

infer_add_test(session_test control_flow_test.cc host_process_test.cc limits_test.cc
               options_test.cc ports_test.cc realtime_test.cc)
add_dependencies(session_test test_plugin)
target_compile_definitions(session_test PRIVATE INFER_TEST_PLUGIN="$<TARGET_FILE:test_plugin>"
  INFER_DIGITS_MODEL="${PROJECT_SOURCE_DIR}/examples/digits/model.onnx")

# What CI also runs under ThreadSanitizer.
infer_add_test(threads_test batcher_test.cc callers_test.cc replace_test.cc ../platform/worker_group_test.cc)
