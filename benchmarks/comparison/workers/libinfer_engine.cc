#include <stdexcept>

#include "engine.h"
#include "infer/infer.h"

namespace infer::benchmarks {
namespace {

void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename T>
T Checked(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

template <typename Enum>
Enum Named(const std::string& name, Enum last) {
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    if (NameOf(static_cast<Enum>(value)) == name) return static_cast<Enum>(value);
  }
  throw std::runtime_error("libinfer has nothing named " + name);
}

void FeedAll(Session& session, const Job& job) {
  for (const auto& [name, array] : job.inputs) {
    const ElementType type = Named(array.type, ElementType::kF64);
    const Shape shape = array.shape;
    Check(
        session.FeedRaw(name, type, array.bytes.data(), array.bytes.size() / SizeOf(type), &shape));
  }
}

Session StartSession(const Model& model, const Job& job) {
  SessionOptions options{.threads = job.threads, .shapes = {ShapeSet()}};
  options.backend = Named(job.backend, Backend::kReference);
  options.precision = Named(job.precision, Precision::kBf16);
  for (const auto& [name, array] : job.inputs) options.shapes[0].push_back({name, array.shape});
  Session session = Checked(Session::Create(model, options));
  FeedAll(session, job);
  Check(session.Run());
  return session;
}

class Libinfer : public Engine {
 public:
  explicit Libinfer(Job& job)
      : job_(job), session_(StartSession(Checked(Model::Load(job.model)), job)) {
    job.precision = NameOf(session_.precision());
  }

  void Run(int64_t times) override {
    for (int64_t i = 0; i < times; ++i) Check(session_.Run());
  }

  std::vector<Array> Outputs() override {
    std::vector<Array> arrays;
    for (size_t i = 0; i < session_.model().outputs().size(); ++i) {
      const TensorView view = Checked(session_.OutputView(i));
      arrays.push_back(MakeArray(std::string(NameOf(view.type)),
                                 {view.shape.begin(), view.shape.end()}, view.data,
                                 view.size * SizeOf(view.type)));
    }
    return arrays;
  }

  void FeedAgain() override { FeedAll(session_, job_); }

  double Flops() override {
    const Profile profile = Checked(session_.Profile());
    double flops = 0;
    for (const StepProfile& step : profile.steps)
      flops += step.flops * static_cast<double>(step.calls);
    return flops;
  }

  size_t AddSession() override {
    return others_.emplace_back(StartSession(session_.model(), job_)).arena_bytes();
  }

 private:
  const Job& job_;
  Session session_;
  std::vector<Session> others_;
};

}  // namespace

std::unique_ptr<Engine> StartEngine(Job& job) {
  if (!GetSystemInfo().optimized)
    throw std::runtime_error("this build of libinfer is not optimised");
  return std::make_unique<Libinfer>(job);
}

}  // namespace infer::benchmarks
