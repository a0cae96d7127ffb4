target_sources(infer_objects PRIVATE
  fold.cc
  fold_scale.cc
  fuse_attention.cc
  fuse_epilogue.cc
  fuse_functions.cc
  fuse_pad.cc
  fuse_quantized.cc
  fuse_softmax.cc
  linear_node.cc
  pack_weights.cc
  pattern.cc
  pipeline.cc
  rewriter.cc
  simplify.cc
  sink_transpose.cc
  use_bf16.cc
)
