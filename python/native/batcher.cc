#include "infer/batcher.h"

#include <nanobind/stl/optional.h>

#include <limits>
#include <optional>
#include <vector>

#include "base/errors.h"
#include "base/timeout.h"
#include "python/native/inputs.h"

namespace infer::python {
namespace {

void MakeBatcher(Batcher* batcher, const Model& model, int64_t max_batch, double max_wait,
                 int64_t max_queue, const SessionOptions& options) {
  const WithoutGil release;
  new (batcher)
      Batcher(Check(Batcher::Create(model, {max_batch, WaitOf(max_wait), max_queue, options})));
}

nb::dict RunRequest(Batcher& batcher, nb::handle inputs, std::optional<double> timeout) {
  const RunOptions options =
      Check(RunOptionsFor(1, timeout.value_or(std::numeric_limits<double>::infinity())));
  const Model& model = batcher.model();
  const Feeds feeds = Gather(model, inputs);
  std::vector<TensorView> views;
  for (const PortInfo& port : model.inputs()) {
    const auto fed = std::ranges::find(feeds, std::ssize(views), &Fed::input);
    if (fed == feeds.end()) Raise(Invalid("the request lacks input '", port.name, "'"));
    views.push_back(fed->array.view());
  }
  const std::vector<Tensor> results = [&] {
    const WithoutGil release;
    return Check(batcher.Run(views, options.deadline));
  }();
  nb::dict outputs;
  for (size_t i = 0; i < results.size(); ++i)
    outputs[Text(model.outputs()[i].name)] = ToNumpy(results[i]);
  return outputs;
}

}  // namespace

void DefineBatcher(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Batcher>(module, "Batcher")
      .def("__init__", MakeBatcher)
      .def("_run", RunRequest, "inputs"_a, "timeout"_a.none())
      .def(
          "shutdown",
          [](Batcher& batcher) {
            const WithoutGil release;
            batcher.Shutdown();
          },
          "Cancels the running batch, the queue and all later requests.")
      .def("_stats", [](const Batcher& batcher) {
        const BatcherStats stats = [&] {
          const WithoutGil release;
          return batcher.stats();
        }();
        return nb::make_tuple(stats.requests, stats.batches, stats.refused, stats.waiting);
      });
}

}  // namespace infer::python
