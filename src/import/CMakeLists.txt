infer_add_layer(import graph platform)
infer_add_sources(import
  import.cc
  tensorflow_formats.cc
)
add_subdirectory(kit)
add_subdirectory(onnx)

if(INFER_WITH_TENSORFLOW)
  add_subdirectory(keras)
  add_subdirectory(tensorflow)
  add_subdirectory(tfjs)
endif()
if(INFER_WITH_TFLITE)
  add_subdirectory(tflite)
endif()
set_property(SOURCE tensorflow_formats.cc PROPERTY
             COMPILE_DEFINITIONS INFER_WITH_TENSORFLOW=$<BOOL:${INFER_WITH_TENSORFLOW}>
             INFER_WITH_TFLITE=$<BOOL:${INFER_WITH_TFLITE}>)
