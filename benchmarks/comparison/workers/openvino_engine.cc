#include <cstring>
#include <openvino/core/model.hpp>
#include <openvino/runtime/core.hpp>

#include "engine.h"

namespace infer::benchmarks {
namespace {

ov::CompiledModel Compile(ov::Core& core, const Job& job) {
  const ov::AnyMap options = {
      ov::hint::performance_mode(ov::hint::PerformanceMode::LATENCY),
      // Unless it is told, it picks bf16 where the CPU has it.
      ov::hint::inference_precision(job.precision == "bf16" ? ov::element::bf16 : ov::element::f32),
      ov::inference_num_threads(job.threads)};
  std::map<std::string, ov::PartialShape> shapes;
  for (const auto& [name, array] : job.inputs) shapes[name] = ov::PartialShape(array.shape);
  try {
    // Static shapes are its fast path.
    const std::shared_ptr<ov::Model> model = core.read_model(job.model);
    if (model->is_dynamic()) model->reshape(shapes);
    return core.compile_model(model, "CPU", options);
  } catch (const ov::Exception&) {
    // It checks both branches of an If against them, so some valid models only run as they are.
    return core.compile_model(job.model, "CPU", options);
  }
}

// The inputs are written once into the request's own tensors, and infer() runs on the caller.
class OpenVino : public Engine {
 public:
  explicit OpenVino(const Job& job) : model_(Compile(core_, job)) {
    for (const auto& [name, array] : job.inputs) {
      ov::Tensor tensor = request_.get_tensor(name);
      tensor.set_shape({array.shape.begin(), array.shape.end()});
      std::memcpy(tensor.data(), array.bytes.data(), array.bytes.size());
    }
    request_.infer();
  }

  void Run(int64_t times) override {
    for (int64_t i = 0; i < times; ++i) request_.infer();
  }

  std::vector<Array> Outputs() override {
    std::vector<Array> arrays;
    for (size_t i = 0; i < model_.outputs().size(); ++i) {
      const ov::Tensor tensor = request_.get_output_tensor(i);
      const ov::element::Type type = tensor.get_element_type();
      const ov::Shape& shape = tensor.get_shape();
      arrays.push_back(MakeArray(type == ov::element::boolean ? "bool" : type.get_type_name(),
                                 {shape.begin(), shape.end()}, tensor.data(),
                                 tensor.get_byte_size()));
    }
    return arrays;
  }

 private:
  ov::Core core_;
  ov::CompiledModel model_;
  ov::InferRequest request_ = model_.create_infer_request();
};

}  // namespace

std::unique_ptr<Engine> StartEngine(Job& job) { return std::make_unique<OpenVino>(job); }

}  // namespace infer::benchmarks
