set(npy_sources ../../src/cli/convert.cc ../../src/cli/npy.cc)

find_package(nlohmann_json 3.11 REQUIRED)
add_executable(damage damage.cc ../models/model_case.cc ${npy_sources})
infer_set_test_options(damage)
target_link_libraries(damage PRIVATE infer_test_support nlohmann_json::nlohmann_json)

# Without INFER_FUZZ the library has no coverage to guide it, and it only mutates the seeds.
if(INFER_FUZZ OR (INFER_SANITIZE MATCHES "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang"
                  AND INFER_WITH_TENSORFLOW))
  add_executable(fuzzer fuzzer.cc mutators.cc ${npy_sources})
  infer_set_compile_options(fuzzer)
  target_compile_options(fuzzer PRIVATE -fsanitize=fuzzer-no-link)
  target_link_libraries(fuzzer PRIVATE infer_internal)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  if(TARGET infer_service)
    add_executable(request_fuzzer request_fuzzer.cc mutators.cc)
    infer_set_compile_options(request_fuzzer)
    target_compile_options(request_fuzzer PRIVATE -fsanitize=fuzzer-no-link)
    target_link_libraries(request_fuzzer PRIVATE infer_service infer_internal)
    target_link_options(request_fuzzer PRIVATE -fsanitize=fuzzer)
  endif()
endif()
if(INFER_FUZZ)
  # Only the library's coverage should count as progress.
  set_source_files_properties(fuzzer.cc request_fuzzer.cc mutators.cc PROPERTIES COMPILE_OPTIONS
                              "-O0;-fno-sanitize=fuzzer-no-link,undefined")
endif()
