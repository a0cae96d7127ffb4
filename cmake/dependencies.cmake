find_package(absl REQUIRED)
find_package(hwy REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(Threads REQUIRED)

# infer_name_to_load(<path> <variable>): a shared library's SONAME, with its folder unless the system
# looks there. It is empty for any other file.
function(infer_name_to_load path variable)
  set(file "")
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${path} OUTPUT_VARIABLE headers ERROR_QUIET)
  if("${headers}" MATCHES "SONAME +([^\n]+)")
    set(file ${CMAKE_MATCH_1})
    cmake_path(GET path PARENT_PATH folder)
    if(NOT CMAKE_CROSSCOMPILING AND NOT folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
      set(file ${folder}/${file})
    endif()
  endif()
  set(${variable} "${file}" PARENT_SCOPE)
endfunction()

# What the public headers need, and what only the library's code does.
set(INFER_PUBLIC_LIBRARIES absl::status absl::statusor absl::inlined_vector absl::span)
set(INFER_PRIVATE_LIBRARIES absl::strings absl::str_format hwy::hwy Threads::Threads)

# Header-only, and packaged without a CMake config.
find_path(INFER_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

if(INFER_WITH_TENSORFLOW)
  set(hint "; install it, or configure with -DINFER_WITH_TENSORFLOW=OFF")
  find_path(INFER_JSON_INCLUDE_DIR nlohmann/json.hpp)
  find_library(INFER_SNAPPY_LIBRARY snappy)
  find_library(INFER_ZIP_LIBRARY zip)
  find_library(INFER_ZLIB_LIBRARY z)
  foreach(part JSON_INCLUDE_DIR SNAPPY_LIBRARY ZIP_LIBRARY ZLIB_LIBRARY)
    if(NOT INFER_${part})
      message(FATAL_ERROR "INFER_${part} was not found${hint}")
    endif()
  endforeach()
  list(APPEND INFER_PRIVATE_LIBRARIES ${INFER_SNAPPY_LIBRARY} ${INFER_ZLIB_LIBRARY})
  # It brings a library of cryptography with it, so it is loaded on first use.
  infer_name_to_load(${INFER_ZIP_LIBRARY} INFER_ZIP_FILE)
  if(NOT INFER_ZIP_FILE)
    message(FATAL_ERROR "${INFER_ZIP_LIBRARY} is no shared library${hint}")
  endif()
endif()
