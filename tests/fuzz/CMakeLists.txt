if(INFER_FUZZ)
  add_executable(fuzzer fuzzer.cc mutators.cc
                 ../../src/cli/convert.cc ../../src/cli/npy.cc ../../src/cli/whole_file.cc)
  infer_set_compile_options(fuzzer)
  target_link_libraries(fuzzer PRIVATE infer_internal)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  # Only the library's coverage should count as progress.
  set_source_files_properties(fuzzer.cc mutators.cc PROPERTIES COMPILE_OPTIONS
                              "-O0;-fno-sanitize=fuzzer-no-link,undefined")
endif()
