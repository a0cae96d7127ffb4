find_package(GTest REQUIRED)
include(GoogleTest)

if(INFER_WITH_TENSORFLOW)
  # Only to write the files that our own reader is tested on.
  find_path(INFER_HDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial REQUIRED)
  find_library(INFER_HDF5_LIBRARY NAMES hdf5_serial hdf5 REQUIRED)
endif()

# Tests spend their time in the library, so their own code is built for a quick compile.
function(infer_set_test_options target)
  infer_set_compile_options(${target})
  target_compile_options(${target} PRIVATE -O0)
  if(CMAKE_CROSSCOMPILING_EMULATOR)
    target_compile_definitions(${target} PRIVATE INFER_EMULATED)
  endif()
endfunction()

add_subdirectory(support)

# infer_add_test(name source...): one GoogleTest program, which may use the library's internals.
function(infer_add_test name)
  add_executable(${name} ${ARGN})
  infer_set_test_options(${name})
  target_precompile_headers(${name} REUSE_FROM infer_test_main)
  target_link_libraries(${name} PRIVATE infer_test_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
endfunction()

# tests/ mirrors the source tree; each folder lists its own programs.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
list(REMOVE_ITEM folders support)
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
