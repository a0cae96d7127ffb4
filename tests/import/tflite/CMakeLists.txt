# The files are written as JSON, which FlatBuffers' own parser packs.
find_library(INFER_FLATBUFFERS_LIBRARY flatbuffers REQUIRED)
infer_add_test(tflite_test ../tensorflow/answers.cc file_test.cc json_model.cc ops_test.cc)
target_link_libraries(tflite_test PRIVATE ${INFER_FLATBUFFERS_LIBRARY})
target_compile_definitions(tflite_test PRIVATE INFER_SCHEMA="${PROJECT_SOURCE_DIR}/src/import/tflite/tflite.fbs")
