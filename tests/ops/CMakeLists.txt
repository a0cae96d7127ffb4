infer_add_test(rules_test rules_test.cc)
