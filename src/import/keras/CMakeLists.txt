target_sources(infer_objects PRIVATE
  archive_weights.cc
  evaluator.cc
  files.cc
  hdf5_file.cc
  inert.cc
  input_layer.cc
  layer.cc
  layer_weights.cc
  legacy_weights.cc
  model_reader.cc
  named_weights.cc
  topology.cc
  zip_archive.cc
)
add_subdirectory(hdf5)
add_subdirectory(ops)
