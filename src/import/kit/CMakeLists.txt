target_include_directories(infer_objects SYSTEM PUBLIC ${INFER_PROTOZERO_INCLUDE_DIR})
target_sources(infer_objects PRIVATE
  arithmetic.cc
  dims.cc
  einsum.cc
  elementwise.cc
  images.cc
  known_ints.cc
  loops.cc
  name_list.cc
  need_order.cc
  op_census.cc
  protobuf.cc
  read_record.cc
  reader.cc
  rearrangements.cc
  refusal.cc
  subscript.cc
)
if(INFER_WITH_TENSORFLOW)
  target_sources(infer_objects PRIVATE json.cc)
  target_include_directories(infer_objects SYSTEM PRIVATE ${INFER_JSON_INCLUDE_DIR})
endif()
