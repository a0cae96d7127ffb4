infer_add_test(graph_builder_test eigen_test.cc graph_builder_test.cc)
infer_add_test(session_state_test changing_shapes_test.cc state_test.cc wrong_calls_test.cc)

find_package(nlohmann_json 3.11 REQUIRED)
infer_add_test(profiler_test profiler_test.cc)
target_link_libraries(profiler_test PRIVATE nlohmann_json::nlohmann_json)
