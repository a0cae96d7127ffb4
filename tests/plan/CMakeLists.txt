infer_add_test(tuning_test tuning_test.cc)
infer_add_test(sizing_test fast_paths_test.cc less_work_test.cc open_plan_test.cc random_open_graph.cc updates_test.cc weights_test.cc
               ../ops/size_algebra_test.cc)
