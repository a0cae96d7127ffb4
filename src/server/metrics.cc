#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <initializer_list>
#include <mutex>
#include <shared_mutex>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/errors.h"

namespace infer::server {
namespace {

std::vector<double> GeometricBuckets(double first, double growth, int count) {
  std::vector<double> bounds = {first};
  while (std::ssize(bounds) < count) bounds.push_back(bounds.back() * growth);
  return bounds;
}

double Microseconds(Clock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

// A family's own look-up builds a map of strings, which costs more than a small model's run.
template <typename Metric>
class Series {
 public:
  Series(prometheus::Registry& registry, const std::string& name, const std::string& help,
         std::vector<std::string> labels = {}, std::vector<double> buckets = {})
      : family_(prometheus::detail::Builder<Metric>().Name(name).Help(help).Register(registry)),
        labels_(std::move(labels)),
        buckets_(std::move(buckets)) {}

  // Only the first value may hold a NUL.
  Metric& With(std::initializer_list<std::string_view> values = {}) {
    thread_local std::string key;
    key.clear();
    for (const std::string_view value : values) key.append(value).push_back('\0');
    {
      const std::shared_lock lock(mutex_);
      if (const auto found = known_.find(key); found != known_.end()) return *found->second;
    }
    prometheus::Labels labels;
    for (size_t i = 0; i < labels_.size(); ++i) labels[labels_[i]] = std::data(values)[i];
    const std::scoped_lock lock(mutex_);
    if constexpr (std::is_same_v<Metric, prometheus::Histogram>) {
      return *(known_[key] = &family_.Add(labels, buckets_));
    } else {
      return *(known_[key] = &family_.Add(labels));
    }
  }

 private:
  prometheus::Family<Metric>& family_;
  const std::vector<std::string> labels_;
  const std::vector<double> buckets_;
  std::shared_mutex mutex_;
  std::unordered_map<std::string, Metric*> known_;
};

std::string ServingName(std::string_view name) { return Cat(":tensorflow:serving:", name); }

}  // namespace

struct Metrics::Families {
  using Counters = Series<prometheus::Counter>;
  using Gauges = Series<prometheus::Gauge>;
  using Histograms = Series<prometheus::Histogram>;

  prometheus::Registry registry;
  Counters requests{
      registry, ServingName("request_count"), "Inference requests.", {"model_name", "status"}};
  Histograms request_latency{
      registry,
      ServingName("request_latency"),
      "Microseconds from a request's last byte to its reply, if it succeeds.",
      {"model_name", "API", "entrypoint"},
      GeometricBuckets(10, 1.8, 33)};
  Histograms runtime_latency{registry,
                             ServingName("runtime_latency"),
                             "Microseconds in the model.",
                             {"model_name", "API", "runtime"},
                             GeometricBuckets(10, 1.8, 33)};
  Histograms example_counts{registry,
                            ServingName("request_example_counts"),
                            "Examples in a request.",
                            {"model"},
                            GeometricBuckets(1, 2, 15)};
  Counters examples{registry, ServingName("request_example_count_total"), "Examples.", {"model"}};
  Counters batches{registry, ServingName("batching_session:wrapped_run_count"), "Batches run."};
  Histograms batch_wait{registry,
                        ServingName("batching_session:queuing_latency"),
                        "Microseconds that a request waited for its batch.",
                        {"thread_pool_name"},
                        GeometricBuckets(100, 1.2, 52)};
  Gauges cpu_budget{registry, "infer_server_cpu_budget", "The CPUs that the server may use."};
  Gauges queued{registry, "infer_server_queued_requests", "Requests that wait for a CPU."};
  Gauges pending{registry, "infer_server_pending_bytes", "Bytes of requests and replies held."};
};

Metrics::Metrics(std::string path)
    : path_(std::move(path)), families_(path_.empty() ? nullptr : std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::CountRequest(std::string_view model, Api api, absl::StatusCode code,
                           Clock::duration time) {
  if (!families_) return;
  families_->requests.With({model, absl::StatusCodeToString(code)}).Increment();
  if (code == absl::StatusCode::kOk)
    families_->request_latency.With({model, api.name, api.entrypoint}).Observe(Microseconds(time));
}

void Metrics::CountRun(std::string_view model, Api api, Clock::duration time) {
  if (!families_) return;
  // This one has the name of the gRPC method, however the request came.
  std::string name(api.name);
  name[0] = absl::ascii_toupper(name[0]);
  families_->runtime_latency.With({model, name, "libinfer"}).Observe(Microseconds(time));
}

void Metrics::CountExamples(std::string_view model, int64_t examples) {
  if (!families_) return;
  families_->example_counts.With({model}).Observe(static_cast<double>(examples));
  families_->examples.With({model}).Increment(static_cast<double>(examples));
}

void Metrics::CountBatch() {
  if (families_) families_->batches.With().Increment();
}

void Metrics::CountBatchWait(Clock::duration time) {
  if (families_) families_->batch_wait.With({"batch_threads"}).Observe(Microseconds(time));
}

std::string Metrics::Page(const Load& load) {
  families_->cpu_budget.With().Set(load.cpu_budget);
  families_->queued.With().Set(static_cast<double>(load.queued_requests));
  families_->pending.With().Set(static_cast<double>(load.pending_bytes));
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

}  // namespace infer::server
