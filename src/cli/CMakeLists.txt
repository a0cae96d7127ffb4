# Reads and writes .npy files, for a program that links libinfer.
add_library(infer_npy OBJECT convert.cc npy.cc)
infer_set_compile_options(infer_npy)
target_link_libraries(infer_npy PUBLIC infer_base_helpers)

find_package(nlohmann_json 3.11 REQUIRED)
add_executable(infer_cli
  arguments.cc
  bench_command.cc
  destinations.cc
  display.cc
  generate_command.cc
  info_command.cc
  job.cc
  main.cc
  profile_command.cc
  progress.cc
  run_command.cc
)
infer_set_compile_options(infer_cli)
infer_precompile_headers(infer_cli <absl/strings/str_format.h> <nlohmann/json.hpp>)
# Its time is spent in the library, so it is built for a quick compile.
target_compile_options(infer_cli PRIVATE -O0)
# But for choosing each token.
set_source_files_properties(generate_command.cc PROPERTIES COMPILE_OPTIONS -O3
  SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(infer_cli PRIVATE infer infer_npy nlohmann_json::nlohmann_json Threads::Threads)
set_target_properties(infer_cli PROPERTIES OUTPUT_NAME infer RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
