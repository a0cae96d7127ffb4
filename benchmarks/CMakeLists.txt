# libinfer's side of compare.py, which builds the peers' side as a project of its own.
add_executable(libinfer_worker comparison/workers/libinfer_engine.cc comparison/workers/worker.cc)
infer_set_compile_options(libinfer_worker)
target_link_libraries(libinfer_worker PRIVATE infer)

add_executable(serving serving.cc)
infer_set_compile_options(serving)
target_include_directories(serving PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(serving PRIVATE infer)

add_executable(sizing sizing.cc)
infer_set_compile_options(sizing)
target_link_libraries(sizing PRIVATE infer_internal example_allocation_counter)

add_executable(many_cores many_cores.cc)
infer_set_compile_options(many_cores)
target_link_libraries(many_cores PRIVATE infer_internal)

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(microbenchmarks micro/calls.cc micro/kernels.cc micro/pool.cc)
  infer_set_compile_options(microbenchmarks)
  # The archive, since the library hides its pool.
  target_link_libraries(microbenchmarks PRIVATE infer_internal benchmark::benchmark_main)
endif()
