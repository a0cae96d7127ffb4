find_package(absl REQUIRED)
find_package(hwy REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(Threads REQUIRED)

# What the public headers need, and what only the library's code does.
set(INFER_PUBLIC_LIBRARIES absl::status absl::statusor absl::inlined_vector absl::span)
set(INFER_PRIVATE_LIBRARIES absl::strings absl::str_format hwy::hwy Threads::Threads)

# Header-only, and packaged without a CMake config.
find_path(INFER_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

if(INFER_WITH_TENSORFLOW)
  set(hint "; install it, or configure with -DINFER_WITH_TENSORFLOW=OFF")
  find_path(INFER_JSON_INCLUDE_DIR nlohmann/json.hpp)
  find_path(INFER_HDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial)
  find_library(INFER_HDF5_LIBRARY NAMES hdf5_serial hdf5)
  find_library(INFER_SNAPPY_LIBRARY snappy)
  find_library(INFER_ZIP_LIBRARY zip)
  foreach(part JSON_INCLUDE_DIR HDF5_INCLUDE_DIR HDF5_LIBRARY SNAPPY_LIBRARY ZIP_LIBRARY)
    if(NOT INFER_${part})
      message(FATAL_ERROR "INFER_${part} was not found${hint}")
    endif()
  endforeach()
  # HDF5 is not linked, but loaded on first use, by the name that the linker would have recorded.
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${INFER_HDF5_LIBRARY} OUTPUT_VARIABLE headers
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE ".*SONAME +([^\n]+).*" "\\1" INFER_HDF5_SONAME "${headers}")
  list(APPEND INFER_PRIVATE_LIBRARIES ${INFER_SNAPPY_LIBRARY} ${INFER_ZIP_LIBRARY})
endif()
