infer_add_test(onnx_import_test answers_test.cc attributes_test.cc custom_op_test.cc external_data_test.cc
               files_test.cc fusions_test.cc refusals_test.cc strings_test.cc unread_test.cc)
