# A user's project. It sets neither a build type nor a C++ standard.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(INFER_SOURCE)
  include(FetchContent)
  FetchContent_Declare(infer SOURCE_DIR ${INFER_SOURCE})
  FetchContent_MakeAvailable(infer)
else()
  find_package(infer 0.1 REQUIRED)
endif()

add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE infer::infer)
