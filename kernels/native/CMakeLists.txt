target_sources(infer_objects PRIVATE
  native.cc
)
