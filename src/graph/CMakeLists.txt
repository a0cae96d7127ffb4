infer_add_layer(graph ops)
infer_add_sources(graph
  builder.cc
  control_flow.cc
  expr.cc
  folding.cc
  graph.cc
  open_folding.cc
  widen_halves.cc
)
