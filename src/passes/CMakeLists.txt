infer_add_layer(passes graph)
infer_add_sources(passes
  fold_scale.cc
  fuse_attention.cc
  fuse_epilogue.cc
  fuse_functions.cc
  fuse_pad.cc
  fuse_quantized.cc
  fuse_softmax.cc
  linear_node.cc
  merge_equal_nodes.cc
  pattern.cc
  peel_factor.cc
  pipeline.cc
  rewriter.cc
  simplify.cc
  sink_transpose.cc
)
