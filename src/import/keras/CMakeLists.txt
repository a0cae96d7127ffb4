infer_add_sources(import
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
set_property(SOURCE zip_archive.cc TARGET_DIRECTORY infer_layer_import
  PROPERTY COMPILE_DEFINITIONS INFER_ZIP_FILE="${INFER_ZIP_FILE}")
add_subdirectory(hdf5)
add_subdirectory(ops)
