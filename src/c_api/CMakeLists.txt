target_sources(infer_objects PRIVATE
  boundary.cc
  model.cc
  session.cc
)
