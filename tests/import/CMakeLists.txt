add_subdirectory(onnx)
if(INFER_WITH_TENSORFLOW)
  add_subdirectory(tensorflow)
endif()
