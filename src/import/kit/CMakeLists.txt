target_include_directories(infer_layer_import SYSTEM PUBLIC ${INFER_PROTOZERO_INCLUDE_DIR})
infer_add_sources(import
  arithmetic.cc
  dims.cc
  einsum.cc
  elementwise.cc
  images.cc
  known_ints.cc
  loops.cc
  mistaken_files.cc
  name_list.cc
  need_order.cc
  op_census.cc
  protobuf.cc
  ragged.cc
  read_record.cc
  reader.cc
  rearrangements.cc
  refusal.cc
  strings.cc
  subscript.cc
)
if(INFER_WITH_TENSORFLOW)
  infer_add_sources(import json.cc)
  target_include_directories(infer_layer_import SYSTEM PRIVATE ${INFER_JSON_INCLUDE_DIR})
endif()
if(INFER_WITH_TENSORFLOW)
  infer_add_sources(import zip_archive.cc)
  set_property(SOURCE zip_archive.cc TARGET_DIRECTORY infer_layer_import
    PROPERTY COMPILE_DEFINITIONS INFER_ZIP_FILE="${INFER_ZIP_FILE}")
endif()
