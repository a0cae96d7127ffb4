find_package(absl REQUIRED)
find_package(hwy REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(Threads REQUIRED)

# What the public headers need, and what only the library's code does.
set(INFER_PUBLIC_LIBRARIES absl::status absl::statusor absl::inlined_vector absl::span)
set(INFER_PRIVATE_LIBRARIES absl::strings absl::str_format absl::flat_hash_map absl::flat_hash_set
    hwy::hwy Threads::Threads)

# Header-only, and packaged without a CMake config.
find_path(INFER_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
