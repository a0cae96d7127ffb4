#include <onnxruntime_cxx_api.h>

#include <stdexcept>

#include "engine.h"

namespace infer::benchmarks {
namespace {

// By ONNX's number for the type.
constexpr const char* kTypeNames[] = {"",    "f32", "u8",   "i8",  "u16", "i16", "i32",
                                      "i64", "",    "bool", "f16", "f64", "u32", "u64"};

ONNXTensorElementDataType TypeNamed(const std::string& name) {
  const auto* found = std::find(std::begin(kTypeNames), std::end(kTypeNames), name);
  if (found == std::end(kTypeNames)) throw std::runtime_error("no element type " + name);
  return static_cast<ONNXTensorElementDataType>(found - std::begin(kTypeNames));
}

Ort::Env QuietEnv() {
  Ort::Env env(ORT_LOGGING_LEVEL_ERROR);
  env.DisableTelemetryEvents();
  return env;
}

Ort::SessionOptions OptionsFor(const Job& job) {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(job.threads);
  options.SetGraphOptimizationLevel(ORT_ENABLE_ALL);
  // Known shapes let it fold shape arithmetic, as the other engines do.
  for (const auto& [name, value] : job.named_dims) {
    Ort::ThrowOnError(Ort::GetApi().AddFreeDimensionOverrideByName(options, name.c_str(), value));
  }
  return options;
}

// The first run's outputs are bound as the later runs' buffers, so no run allocates a result.
class OnnxRuntime : public Engine {
 public:
  explicit OnnxRuntime(Job& job) : session_(env_, job.model.c_str(), OptionsFor(job)) {
    const Ort::MemoryInfo cpu = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    for (auto& [name, array] : job.inputs) {
      binding_.BindInput(
          name.c_str(),
          Ort::Value::CreateTensor(cpu, array.bytes.data(), array.bytes.size(), array.shape.data(),
                                   array.shape.size(), TypeNamed(array.type)));
    }
    const std::vector<std::string> names = session_.GetOutputNames();
    for (const std::string& name : names) binding_.BindOutput(name.c_str(), cpu);
    session_.Run(run_options_, binding_);
    outputs_ = binding_.GetOutputValues();
    for (size_t i = 0; i < names.size(); ++i) binding_.BindOutput(names[i].c_str(), outputs_[i]);
  }

  void Run(int64_t times) override {
    for (int64_t i = 0; i < times; ++i) session_.Run(run_options_, binding_);
  }

  std::vector<Array> Outputs() override {
    std::vector<Array> arrays;
    for (const Ort::Value& value : outputs_) {
      const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
      const size_t type = info.GetElementType();
      arrays.push_back(MakeArray(type < std::size(kTypeNames) ? kTypeNames[type] : "",
                                 info.GetShape(), value.GetTensorRawData(),
                                 value.GetTensorSizeInBytes()));
    }
    return arrays;
  }

 private:
  Ort::Env env_ = QuietEnv();
  Ort::Session session_;
  Ort::IoBinding binding_{session_};
  Ort::RunOptions run_options_;
  std::vector<Ort::Value> outputs_;
};

}  // namespace

std::unique_ptr<Engine> StartEngine(Job& job) { return std::make_unique<OnnxRuntime>(job); }

}  // namespace infer::benchmarks
