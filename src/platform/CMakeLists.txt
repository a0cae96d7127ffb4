infer_add_layer(platform base)
infer_add_sources(platform
  affinity.cc
  cgroup.cc
  cpu.cc
  cpu_budget.cc
  cpu_model.cc
  files.cc
  fork_guard.cc
  imports.cc
  pages.cc
  slow_call.cc
  thread_pool.cc
  threads.cc
  worker_group.cc
)
