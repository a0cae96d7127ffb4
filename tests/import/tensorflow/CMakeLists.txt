infer_add_test(tensorflow_test answers.cc graph_test.cc graph_writer.cc keras_test.cc
               saved_model_test.cc)
target_include_directories(tensorflow_test SYSTEM PRIVATE ${INFER_HDF5_INCLUDE_DIR})
target_link_libraries(tensorflow_test PRIVATE ${INFER_HDF5_LIBRARY})
