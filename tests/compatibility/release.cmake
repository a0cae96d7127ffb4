# Stands in for a release's own project, so that its programs build against an installed libinfer.
cmake_minimum_required(VERSION 3.25)
project(release LANGUAGES C CXX)
find_package(infer REQUIRED)
find_package(Threads REQUIRED)

function(infer_set_compile_options target)
  target_compile_features(${target} PRIVATE cxx_std_20)
endfunction()
function(infer_set_test_options target)
endfunction()

enable_testing()
add_subdirectory(examples)
add_subdirectory(tests/c_api)
add_subdirectory(tests/examples)
