target_sources(infer_objects PRIVATE
  address_arrays.cc
  array_type.cc
  attributes.cc
  btrees.cc
  checksums.cc
  chunks.cc
  dataset.cc
  filters.cc
  fractal_heap.cc
  groups.cc
  image.cc
  object_header.cc
  objects.cc
)
