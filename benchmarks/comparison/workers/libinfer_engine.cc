#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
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

std::vector<std::string_view> Unpadded(const Array& array) {
  const size_t count =
      std::reduce(array.shape.begin(), array.shape.end(), int64_t{1}, std::multiplies());
  const std::string_view all(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size());
  std::vector<std::string_view> strings;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view padded = all.substr(i * all.size() / count, all.size() / count);
    strings.push_back(padded.substr(0, padded.find_last_not_of('\0') + 1));
  }
  return strings;
}

Array ArrayOf(const TensorView& view) {
  const std::string type(NameOf(view.type));
  const std::vector shape(view.shape.begin(), view.shape.end());
  if (view.type != ElementType::kString)
    return MakeArray(type, shape, view.data, view.size * SizeOf(view.type));
  const std::span strings(static_cast<const std::string_view*>(view.data), view.size);
  size_t width = 1;
  for (const std::string_view text : strings) width = std::max(width, text.size());
  std::string padded;
  for (const std::string_view text : strings) padded.append(text).append(width - text.size(), '\0');
  return MakeArray(type, shape, padded.data(), padded.size());
}

void FeedAll(Session& session, const Job& job) {
  for (const auto& [name, array] : job.inputs) {
    const ElementType type = Named(array.type, ElementType::kString);
    const Shape shape = array.shape;
    if (type == ElementType::kString) {
      Check(session.Feed(name, Unpadded(array), shape));
      continue;
    }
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
    for (size_t i = 0; i < session_.model().outputs().size(); ++i)
      arrays.push_back(ArrayOf(Checked(session_.OutputView(i))));
    return arrays;
  }

  std::vector<Array> Variables() override {
    std::map<std::string, Array> by_name;
    for (const PortInfo& variable : session_.model().variables())
      by_name[variable.name] = ArrayOf(Checked(session_.Variable(variable.name)));
    std::vector<Array> arrays;
    arrays.reserve(by_name.size());
    for (auto& [name, array] : by_name) arrays.push_back(std::move(array));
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
