// A plug-in that links libinfer, for a host that loads and unloads it.

#include <algorithm>

#include "infer/graph_builder.h"
#include "infer/session.h"

extern "C" float SumOnThreeThreads() {
  infer::GraphBuilder g;
  const infer::GraphBuilder::Value input = g.Input("x", {1024, 1024});
  g.Output("y", g.ReduceSum(input + input));
  infer::Session session = infer::Session::Create(g.Build().value(), {.threads = 3}).value();
  std::ranges::fill(session.Input<float>("x").value(), 1);
  return session.Run().ok() ? session.Output<float>("y")->front() : 0;
}
