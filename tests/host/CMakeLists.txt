# libinfer in a process that is set up in other ways than its own tests are.
infer_add_test(host_test files_test.cc many_ports_test.cc memory_test.cc stopping_test.cc
               thread_state_test.cc workers_test.cc)

# These are read by a fresh process, since what counts is the state when the library is loaded.
add_executable(worker_cpus worker_cpus.cc)
infer_set_test_options(worker_cpus)
target_link_libraries(worker_cpus PRIVATE infer)
add_dependencies(host_test worker_cpus)
target_compile_definitions(host_test PRIVATE INFER_WORKER_CPUS="$<TARGET_FILE:worker_cpus>"
                           INFER_LIBRARY="$<TARGET_FILE:infer>")

# CPUs that lack AES and carry-less multiplication, or a part of what an instruction set needs.
if(INFER_BUILD_CLI AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT INFER_SANITIZE)
  foreach(case IN ITEMS "Haswell,-aes,-pclmulqdq=avx2" "Haswell,-fma=sse4" "Haswell,-xsave=sse4"
                        "Nehalem=sse4" "core2duo=scalar")
    string(REGEX MATCH "(.*)=(.*)" _ ${case})
    string(MAKE_C_IDENTIFIER ${CMAKE_MATCH_1} name)
    add_test(NAME EmulatedCpu.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/emulated_cpu.sh
             ${CMAKE_MATCH_1} ${CMAKE_MATCH_2} $<TARGET_FILE:infer_cli>
             ${PROJECT_SOURCE_DIR}/examples/digits/model.onnx)
    set_tests_properties(EmulatedCpu.${name} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endif()
