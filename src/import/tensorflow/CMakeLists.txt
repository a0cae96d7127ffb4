target_sources(infer_objects PRIVATE
  checkpoint.cc
  crc32c.cc
  flat_graph.cc
  graph_def.cc
  graph_files.cc
  graph_proto.cc
  graph_reader.cc
  message.cc
  refusal.cc
  translator.cc
  variables.cc
  ops/array_ops.cc
  ops/control_ops.cc
  ops/math_ops.cc
  ops/network_ops.cc
  ops/op_table.cc
)
