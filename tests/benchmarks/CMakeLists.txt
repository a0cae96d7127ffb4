# The benchmarks are built with the tests, and the smallest are run once, so that none goes stale.
add_custom_target(serving_for_tests ALL DEPENDS serving sizing)
add_test(NAME Sizing.AllocatesNothing COMMAND sizing ${PROJECT_SOURCE_DIR}/examples/digits/model.onnx batch=N)
set_tests_properties(Sizing.AllocatesNothing PROPERTIES PASS_REGULAR_EXPRESSION " 0 allocations")
if(INFER_SANITIZE)
  # There each new size is checked against the ops' rules, which allocate.
  set_tests_properties(Sizing.AllocatesNothing PROPERTIES DISABLED ON)
endif()
add_test(NAME Serving.AnswersAreRight
         COMMAND serving callers ${PROJECT_SOURCE_DIR}/examples/digits/model.onnx 0.01)
if(TARGET microbenchmarks)
  add_custom_target(benchmarks_for_tests ALL DEPENDS microbenchmarks libinfer_worker)
  add_test(NAME Microbenchmarks.SmallOnesRun COMMAND microbenchmarks --benchmark_min_time=0.001
           "--benchmark_filter=/300$|EmptyRun|dense/1x300|elu/200")
  set_tests_properties(Microbenchmarks.SmallOnesRun PROPERTIES PASS_REGULAR_EXPRESSION "GFLOP=.*elu/200"
                       FAIL_REGULAR_EXPRESSION "Sanitizer|runtime error")
endif()
