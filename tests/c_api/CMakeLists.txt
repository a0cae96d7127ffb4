# In C, so that the header is held to that language.
add_executable(c_api_test c_api_test.c)
infer_set_test_options(c_api_test)
set_target_properties(c_api_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c_api_test PRIVATE -pedantic)
target_link_libraries(c_api_test PRIVATE infer::c Threads::Threads m)
add_test(NAME CApi.DoesAllThatASessionDoes COMMAND c_api_test ${PROJECT_SOURCE_DIR}/examples/digits/model.onnx)
