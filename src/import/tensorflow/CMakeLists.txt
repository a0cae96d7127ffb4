target_sources(infer_objects PRIVATE
  array_ops.cc
  checkpoint.cc
  control_ops.cc
  crc32c.cc
  elementwise.cc
  flat_graph.cc
  graph_def.cc
  graph_files.cc
  graph_proto.cc
  graph_reader.cc
  json.cc
  known_ints.cc
  lowering.cc
  math_ops.cc
  message.cc
  need_order.cc
  network_ops.cc
  op_table.cc
  reader.cc
  refusal.cc
  translator.cc
  variables.cc
)
target_include_directories(infer_objects SYSTEM PRIVATE ${INFER_JSON_INCLUDE_DIR})
