target_sources(infer_objects PRIVATE
  builder.cc
  control_flow.cc
  expr.cc
  graph.cc
  widen_halves.cc
)
