# The library exports none of its helpers, so those that the next target needs are compiled
# again. As an archive they stay out of a test that has the library's own.
add_library(infer_npy_helpers STATIC ../base/elements.cc ../base/errors.cc ../base/printable.cc
            ../base/replace_file.cc ../base/sizes.cc)
infer_set_compile_options(infer_npy_helpers)
target_include_directories(infer_npy_helpers PUBLIC .. ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(infer_npy_helpers PUBLIC ${INFER_PUBLIC_LIBRARIES} absl::strings absl::str_format)

# Reads and writes .npy files, for a program that links libinfer.
add_library(infer_npy OBJECT convert.cc npy.cc whole_file.cc)
infer_set_compile_options(infer_npy)
target_link_libraries(infer_npy PUBLIC infer_npy_helpers)

find_package(nlohmann_json 3.11 REQUIRED)
add_executable(infer_cli
  arguments.cc
  bench_command.cc
  destinations.cc
  display.cc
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
target_link_libraries(infer_cli PRIVATE infer infer_npy nlohmann_json::nlohmann_json Threads::Threads)
set_target_properties(infer_cli PROPERTIES OUTPUT_NAME infer RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
