# A user's project in C, which must not meet Abseil unless the library is an archive.
cmake_minimum_required(VERSION 3.25)
project(c_consumer C)

if(NOT CMAKE_DISABLE_FIND_PACKAGE_absl)
  enable_language(CXX)  # To link the archive.
endif()
find_package(infer 0.1 REQUIRED COMPONENTS c)
add_executable(c_consumer digits_in_c.c)
target_link_libraries(c_consumer PRIVATE infer::c)
if(TARGET infer::static)
  add_executable(static_consumer digits_in_c.c)
  target_link_libraries(static_consumer PRIVATE infer::static)
endif()
