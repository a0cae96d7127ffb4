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
  find_library(INFER_SNAPPY_LIBRARY snappy)
  find_library(INFER_ZIP_LIBRARY zip)
  find_library(INFER_ZLIB_LIBRARY z)
  foreach(part JSON_INCLUDE_DIR SNAPPY_LIBRARY ZIP_LIBRARY ZLIB_LIBRARY)
    if(NOT INFER_${part})
      message(FATAL_ERROR "INFER_${part} was not found${hint}")
    endif()
  endforeach()
  list(APPEND INFER_PRIVATE_LIBRARIES ${INFER_SNAPPY_LIBRARY} ${INFER_ZIP_LIBRARY}
       ${INFER_ZLIB_LIBRARY})
endif()
