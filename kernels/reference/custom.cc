#include "ops/custom.h"

#include <utility>
#include <vector>

#include "base/errors.h"
#include "kernels/reference/makers.h"
#include "platform/no_cancel.h"

namespace infer::reference {
namespace {

class CustomKernel final : public Kernel {
 public:
  CustomKernel(op::Custom op, const KernelRequest& request) : op_(std::move(op)) {
    traits_.name = op_.definition->name;
    traits_.backend = Backend::kReference;
    traits_.allocates = !op_.definition->realtime;
    shapes_.reserve(request.in.size() + request.out.size());  // The views point into it.
    for (int i = 0; i < request.in.size(); ++i) {
      AddView(inputs_, request.in.has(i) ? request.in[i] : Fact::Of(ElementType::kF32, {0}));
    }
    for (int i = 0; i < request.out.size(); ++i) AddView(outputs_, request.out[i]);
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t /*chunk*/) override {
    const NoCancel no_cancel;
    for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i].data = call.inputs[i];
    for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i].data = call.outputs[i];
    return Guarded([&] { return op_.definition->run(op_.attributes, inputs_, outputs_); });
  }

 private:
  template <typename View>
  void AddView(std::vector<View>& views, const Fact& fact) {
    views.push_back(
        {fact.type, shapes_.emplace_back(fact.shape), nullptr, static_cast<size_t>(fact.count())});
  }

  op::Custom op_;
  std::vector<Shape> shapes_;
  std::vector<TensorView> inputs_;
  std::vector<MutableTensorView> outputs_;
};

MadeKernel Make(const op::Custom& op, const KernelRequest& request) {
  return std::make_unique<CustomKernel>(op, request);
}

}  // namespace

MadeKernel MakeCustom(const KernelRequest& request) {
  const auto* op = request.op.As<op::Custom>();
  return op != nullptr ? Make(*op, request) : nullptr;
}

}  // namespace infer::reference
