infer_add_test(tuning_test tuning_test.cc)
