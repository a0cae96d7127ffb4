add_custom_command(OUTPUT tflite_generated.h DEPENDS tflite.fbs
  COMMAND ${INFER_FLATC} --cpp ${CMAKE_CURRENT_SOURCE_DIR}/tflite.fbs)
add_custom_target(infer_tflite_header DEPENDS tflite_generated.h)
add_dependencies(infer_layer_import infer_tflite_header)
target_include_directories(infer_layer_import SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR} ${INFER_FLATBUFFERS_INCLUDE_DIR})
# With this, its headers need no library.
target_compile_definitions(infer_layer_import PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)

infer_add_sources(import
  constants.cc
  flat_file.cc
  frame.cc
  model_reader.cc
  notes.cc
  ops/array_ops.cc
  ops/control_ops.cc
  ops/detection_ops.cc
  ops/layer_ops.cc
  ops/math_ops.cc
  ops/mediapipe_ops.cc
  ops/op_call.cc
  ops/op_table.cc
  ops/recurrent_ops.cc
  ops/signal_ops.cc
  ops/stablehlo_ops.cc
  options.cc
  quantization.cc
  survey.cc
)
