target_sources(infer_objects PRIVATE
  importer.cc
)
