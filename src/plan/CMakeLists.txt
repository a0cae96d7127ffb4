target_sources(infer_objects PRIVATE
  arena_planner.cc
  kernel_chooser.cc
  lowering.cc
  plan.cc
  program.cc
  storage_map.cc
)
