target_sources(infer_objects PRIVATE
  arena_planner.cc
  kernel_chooser.cc
  kernel_race.cc
  lowering.cc
  plan.cc
  program.cc
  storage_map.cc
  tuning_cache.cc
)

set_property(SOURCE kernel_chooser.cc TARGET_DIRECTORY infer_objects PROPERTY COMPILE_DEFINITIONS
  INFER_VERSION="${PROJECT_VERSION}")
