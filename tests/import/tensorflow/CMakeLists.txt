infer_add_test(tensorflow_test answers.cc graph_test.cc graph_writer.cc saved_model_test.cc)
