// What it costs to get data in and to call Run, apart from any kernel.

#include <benchmark/benchmark.h>

#include <vector>

#include "examples/check.h"
#include "infer/infer.h"

namespace infer {
namespace {

// Its output is a constant, so its plan has no work on the input.
Session IdleSession(int64_t size) {
  GraphBuilder g;
  g.Input("x", {size});
  g.Output("y", g.Scalar(1));
  Session session = Check(Session::Create(Check(g.Build()), {.threads = 1}));
  Check(session.Feed("x", std::vector<float>(size)));
  return session;
}

template <typename Give>
void TimeInput(benchmark::State& state, Give give) {
  Session session = IdleSession(state.range());
  const std::vector<float> data(state.range(), 1);
  for ([[maybe_unused]] auto turn : state) Check(give(session, data));
  state.SetBytesProcessed(state.iterations() * state.range() * int64_t{sizeof(float)});
}

void FeedByName(benchmark::State& state) {
  TimeInput(state, [](Session& session, const auto& data) { return session.Feed("x", data); });
}

void FeedByIndex(benchmark::State& state) {
  TimeInput(state, [](Session& session, const auto& data) { return session.Feed(0, data); });
}

void BindInPlace(benchmark::State& state) {
  TimeInput(state, [](Session& session, const auto& data) { return session.Bind(0, data); });
}

// As in runtimes that take a new tensor for each call: it is made, lent and freed.
void NewTensorEachCall(benchmark::State& state) {
  TimeInput(state, [](Session& session, const auto& data) {
    const Tensor tensor = Check(Tensor::Copy(data, {data.size()}));
    return session.Bind("x", tensor.values<float>());
  });
}

void EmptyRun(benchmark::State& state) {
  Session session = IdleSession(1);
  for ([[maybe_unused]] auto turn : state) Check(session.Run());
}

void InputSizes(benchmark::internal::Benchmark* family) {
  family->Arg(1)->Arg(300)->Arg(3 * 224 * 224);
}

BENCHMARK(FeedByName)->Apply(InputSizes);
BENCHMARK(FeedByIndex)->Apply(InputSizes);
BENCHMARK(BindInPlace)->Apply(InputSizes);
BENCHMARK(NewTensorEachCall)->Apply(InputSizes);
BENCHMARK(EmptyRun);

}  // namespace
}  // namespace infer
