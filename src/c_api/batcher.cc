#include "infer/batcher.h"

#include <chrono>
#include <span>
#include <utility>
#include <vector>

#include "base/timeout.h"
#include "c_api/boundary.h"

struct infer_batcher {
  infer::Batcher batcher;
};

struct infer_results {
  std::vector<infer::Tensor> tensors;
  std::vector<std::vector<infer_string>> strings;  // By output.
};

namespace infer::c {

INFER_BEGIN_C_API
extern "C" {

infer_error* infer_batcher_create(const infer_model* model, int64_t max_batch,
                                  double max_wait_seconds, int64_t max_queue,
                                  const infer_session_options* options, infer_batcher** batcher) {
  return Call(__func__, {model, batcher}, [&]() -> absl::Status {
    BatcherOptions all = {max_batch, WaitOf(max_wait_seconds), max_queue};
    if (options != nullptr) all.session = static_cast<const SessionOptions&>(*options);
    INFER_ASSIGN_OR_RETURN(Batcher made, Batcher::Create(model->model, all));
    *batcher = new infer_batcher{std::move(made)};
    return absl::OkStatus();
  });
}

void infer_batcher_free(infer_batcher* batcher) { delete batcher; }

infer_error* infer_batcher_run(infer_batcher* batcher, const infer_tensor* inputs,
                               size_t input_count, double timeout_seconds,
                               infer_results** results) {
  return Call(__func__, {batcher, inputs, results}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const RunOptions options, RunOptionsFor(1, timeout_seconds));
    std::vector<TensorView> views;
    std::vector<std::vector<std::string_view>> texts(input_count);
    for (const infer_tensor& input : std::span(inputs, input_count)) {
      INFER_ASSIGN_OR_RETURN(const ElementType type, ToType(input.type));
      INFER_RETURN_IF_ERROR(ToShape(input.shape, input.rank).status());
      INFER_ASSIGN_OR_RETURN(const void* data,
                             ToElements(type, input.data, input.size, texts[views.size()]));
      views.push_back({type, std::span(input.shape, input.rank), data, input.size});
    }
    infer_results made;
    INFER_ASSIGN_OR_RETURN(made.tensors, batcher->batcher.Run(views, options.deadline));
    for (const Tensor& tensor : made.tensors) {
      std::vector<infer_string>& strings = made.strings.emplace_back();
      if (tensor.type() != ElementType::kString) continue;
      for (const std::string_view text : tensor.values<std::string_view>())
        strings.push_back({text.data(), text.size()});
    }
    *results = new infer_results(std::move(made));
    return absl::OkStatus();
  });
}

void infer_batcher_shutdown(infer_batcher* batcher) {
  if (batcher != nullptr) batcher->batcher.Shutdown();
}

infer_batcher_counts infer_batcher_stats(const infer_batcher* batcher) {
  const BatcherStats stats = batcher ? batcher->batcher.stats() : BatcherStats();
  return {stats.requests, stats.batches, stats.refused, stats.waiting};
}

infer_error* infer_results_output(const infer_results* results, size_t output,
                                  infer_tensor* tensor) {
  return Call(__func__, {results, tensor}, [&] {
    if (output >= results->tensors.size())
      return NotFound("there is no output ", output, "; the model has ", results->tensors.size());
    TensorView view = results->tensors[output].view();
    if (view.type == ElementType::kString) view.data = results->strings[output].data();
    *tensor = ToView(view);
    return absl::OkStatus();
  });
}

void infer_results_free(infer_results* results) { delete results; }

}  // extern "C"
#pragma GCC visibility pop
}  // namespace infer::c
