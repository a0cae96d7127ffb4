target_sources(infer_objects PRIVATE
  cgroup.cc
  cpu_budget.cc
  files.cc
  isa.cc
  pages.cc
  team.cc
  thread_pool.cc
)
