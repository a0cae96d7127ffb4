target_sources(infer_objects PRIVATE
  activations.cc
  inline_ops.cc
)
