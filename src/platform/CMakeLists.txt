target_sources(infer_objects PRIVATE
  cgroup.cc
  cpu_budget.cc
  isa.cc
  pages.cc
)
