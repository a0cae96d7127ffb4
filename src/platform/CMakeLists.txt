target_sources(infer_objects PRIVATE
  affinity.cc
  cgroup.cc
  cpu_budget.cc
  cpu_model.cc
  files.cc
  fork_guard.cc
  imports.cc
  isa.cc
  pages.cc
  replace_file.cc
  slow_call.cc
  team.cc
  thread_pool.cc
  threads.cc
)
