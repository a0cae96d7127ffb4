target_sources(infer_objects PRIVATE
  describe.cc
  library.cc
  onednn.cc
  version.cc
)

target_include_directories(infer_objects SYSTEM PRIVATE ${INFER_ONEDNN_INCLUDE_DIR})
set_property(SOURCE describe.cc library.cc onednn.cc version.cc TARGET_DIRECTORY infer_objects
  PROPERTY COMPILE_DEFINITIONS INFER_ONEDNN_FILE="${INFER_ONEDNN_FILE}")
