target_sources(infer_objects PRIVATE
  isa.cc
  pages.cc
)
