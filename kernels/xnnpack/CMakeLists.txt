target_sources(infer_objects PRIVATE
  library.cc
  operator_pool.cc
  version.cc
  xnnpack.cc
)

target_include_directories(infer_objects SYSTEM PRIVATE ${INFER_XNNPACK_INCLUDE_DIR})
set_property(SOURCE library.cc operator_pool.cc version.cc xnnpack.cc TARGET_DIRECTORY infer_objects
  PROPERTY COMPILE_DEFINITIONS
    INFER_XNNPACK_FILE="${INFER_XNNPACK_FILE}" INFER_XNNPACK_API=${INFER_XNNPACK_API})
