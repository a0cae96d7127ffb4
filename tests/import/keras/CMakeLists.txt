infer_add_test(keras_test
  ../tensorflow/answers.cc
  files_test.cc
  image_layers_test.cc
  inline_ops_test.cc
  layers_test.cc
  masks_test.cc
  model_writer.cc
  starting_values_test.cc
  stateful_test.cc
  token_layers_test.cc
  unread_test.cc
  weights_test.cc
)
target_include_directories(keras_test SYSTEM PRIVATE ${INFER_HDF5_INCLUDE_DIR})
target_link_libraries(keras_test PRIVATE ${INFER_HDF5_LIBRARY})
target_link_libraries(keras_test PRIVATE ${INFER_ZIP_LIBRARY})
