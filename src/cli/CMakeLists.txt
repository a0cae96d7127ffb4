# Reads and writes .npy files, for a program that links libinfer.
add_library(infer_npy OBJECT convert.cc npy.cc)
infer_set_compile_options(infer_npy)
target_link_libraries(infer_npy PUBLIC infer_base_helpers)

find_package(nlohmann_json 3.11 REQUIRED)
# The Python module has them too.
add_library(infer_commands OBJECT
  arguments.cc
  bench_command.cc
  destinations.cc
  dispatch.cc
  display.cc
  generate_command.cc
  info_command.cc
  job.cc
  profile_command.cc
  progress.cc
  run_command.cc
)
infer_set_compile_options(infer_commands)
infer_precompile_headers(infer_commands <absl/strings/str_format.h> <nlohmann/json.hpp>)
# Its time is spent in the library, so it is built for a quick compile.
target_compile_options(infer_commands PRIVATE -O0)
# But for choosing each token.
set_source_files_properties(generate_command.cc PROPERTIES COMPILE_OPTIONS -O3
  SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(infer_commands PUBLIC infer_npy nlohmann_json::nlohmann_json Threads::Threads)
set_target_properties(infer_npy infer_commands infer_base_helpers PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden)
if(NOT INFER_BUILD_CLI)
  return()
endif()

add_executable(infer_cli main.cc)
infer_set_compile_options(infer_cli)
target_link_libraries(infer_cli PRIVATE infer infer_commands infer_npy)
if(INFER_ABSEIL_ARCHIVES)
  # Before Abseil's shared libraries, which it then has no need of.
  set_property(TARGET infer_cli PROPERTY LINK_LIBRARIES infer_commands infer_npy $<TARGET_FILE:infer_base_helpers>
               $<TARGET_LINKER_FILE:infer> ${INFER_ABSEIL_ARCHIVES} infer)
  target_link_options(infer_cli PRIVATE LINKER:--as-needed)
endif()
set_target_properties(infer_cli PROPERTIES OUTPUT_NAME infer RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
