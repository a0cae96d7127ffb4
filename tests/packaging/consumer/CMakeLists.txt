# A user's project. It sets neither a build type nor a C++ standard.
cmake_minimum_required(VERSION 3.25)
project(consumer C CXX)

if(INFER_SOURCE)
  add_subdirectory(${INFER_SOURCE} infer-build)
elseif(INFER_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(infer GIT_REPOSITORY ${INFER_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(infer)
else()
  find_package(infer 0.1 REQUIRED)
endif()

add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE infer::infer)
add_executable(c_consumer digits_in_c.c)
target_link_libraries(c_consumer PRIVATE infer::c)
