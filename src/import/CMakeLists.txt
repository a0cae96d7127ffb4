target_include_directories(infer_objects SYSTEM PUBLIC ${INFER_PROTOZERO_INCLUDE_DIR})
target_sources(infer_objects PRIVATE
  foreign.cc
  import.cc
  op_census.cc
)
add_subdirectory(onnx)
