target_sources(infer_objects PRIVATE
  fact.cc
  op.cc
)
