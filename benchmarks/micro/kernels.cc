// One layer at a time, on one thread, on each back end. The label names the kernel that ran.

#include <benchmark/benchmark.h>

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "base/errors.h"
#include "examples/check.h"
#include "infer/infer.h"

namespace infer {
namespace {

using Value = GraphBuilder::Value;

struct Layer {
  std::string name;
  Shape input;
  std::function<Value(GraphBuilder& g, const Value& x)> build;
};

Tensor Noise(const Shape& shape) {
  Tensor tensor = Check(Tensor::Allocate(ElementType::kF32, shape));
  std::minstd_rand engine(1);
  std::uniform_real_distribution<float> uniform(-1, 1);
  for (float& value : tensor.mutable_values<float>()) value = uniform(engine);
  return tensor;
}

GraphBuilder::Sliding SamePadding(int stride) {
  return {.layout = GraphBuilder::Layout::kChannelsLast,
          .strides = {stride, stride},
          .same_padding = true};
}

Layer Dense(int rows, int in, int out) {
  return {
      Cat("dense/", rows, "x", in, "_to_", out), {rows, in}, [=](GraphBuilder& g, const Value& x) {
        return g.Relu(g.Dense(x, g.Constant(Noise({in, out})), g.Constant(Noise({out}))));
      }};
}

Layer Conv(int window, int stride, int side, int in, int out, int groups = 1) {
  return {
      Cat(groups > 1 ? "depthwise/" : "conv/", window, "x", window, "s", stride, "/", side, "x",
          side, "x", in, "_to_", out),
      {1, side, side, in},
      [=](GraphBuilder& g, const Value& x) {
        const Value weights = g.Constant(Noise({window, window, in / groups, out}));
        return g.Relu(g.Conv(x, weights, g.Constant(Noise({out})), SamePadding(stride), groups));
      }};
}

Layer Elu(int size) {
  return {Cat("elu/", size), {1, size}, [](GraphBuilder& g, const Value& x) { return g.Elu(x); }};
}

std::vector<Layer> Layers() {
  return {
      Dense(1, 300, 200),
      Dense(1, 4096, 4096),
      Dense(16, 384, 1536),
      Dense(197, 768, 768),
      Dense(10000, 128, 128),
      Conv(7, 2, 224, 3, 64),
      Conv(3, 1, 56, 64, 64),
      Conv(3, 2, 56, 128, 128),
      Conv(3, 1, 14, 256, 256),
      Conv(3, 1, 7, 512, 512),
      Conv(5, 1, 35, 48, 64),
      Conv(1, 1, 56, 256, 64),
      Conv(1, 1, 7, 512, 2048),
      Conv(3, 1, 29, 37, 75),
      Conv(3, 1, 56, 144, 144, 144),
      Conv(3, 2, 112, 96, 96, 96),
      Conv(5, 1, 14, 480, 480, 480),
      Elu(200),
      Elu(100'000),
      {"max_pool/3x3s2/112x112x64",
       {1, 112, 112, 64},
       [](auto& g, auto& x) { return g.MaxPool(x, {3, 3}, SamePadding(2)); }},
      {"average_pool/3x3s1/35x35x256",
       {1, 35, 35, 256},
       [](auto& g, auto& x) { return g.AveragePool(x, {3, 3}, SamePadding(1)); }},
  };
}

void TimeLayer(benchmark::State& state, const Layer& layer, Backend backend) {
  GraphBuilder g;
  g.Output("y", layer.build(g, g.Input("x", layer.input)));
  Session session = Check(Session::Create(Check(g.Build()), {.threads = 1, .backend = backend}));
  const Tensor input = Noise(layer.input);
  Check(session.Feed("x", input));

  double flops = 0;
  std::string kernels;
  for (const StepProfile& step : Check(session.Profile()).steps) {
    flops += step.flops;
    kernels += Cat(kernels.empty() ? "" : ", ", NameOf(step.backend), " ", step.kernel);
  }
  for ([[maybe_unused]] auto turn : state) Check(session.Run());
  state.SetLabel(kernels);
  if (flops > 0) {
    state.counters["GFLOP"] = {flops / 1e9, benchmark::Counter::kIsIterationInvariantRate};
  } else {
    state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(input.bytes()));
  }
}

[[maybe_unused]] const bool kRegistered = [] {
  const SystemInfo system = GetSystemInfo();
  for (const Layer& layer : Layers()) {
    for (const Backend backend : system.backends) {
      if (backend == Backend::kReference) continue;
      benchmark::RegisterBenchmark(Cat(layer.name, "/", NameOf(backend)).c_str(), TimeLayer, layer,
                                   backend)
          ->Unit(benchmark::kMicrosecond);
    }
  }
  return true;
}();

}  // namespace
}  // namespace infer
