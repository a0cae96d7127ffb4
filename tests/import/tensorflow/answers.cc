#include "tests/import/tensorflow/answers.h"

#include "infer/session.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {

testing::AssertionResult Gives(const absl::StatusOr<Model>& model,
                               const std::vector<Tensor>& inputs,
                               const std::vector<Tensor>& outputs) {
  if (!model.ok()) return IsOk(model);
  absl::StatusOr<Session> session = Session::Create(*model);
  if (!session.ok()) return IsOk(session);
  absl::Status status;
  for (size_t i = 0; i < inputs.size(); ++i) status.Update(session->Feed(i, inputs[i]));
  status.Update(session->Run());
  if (!status.ok()) return IsOk(status);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const absl::StatusOr<TensorView> actual = session->OutputView(i);
    if (!actual.ok()) return IsOk(actual);
    testing::AssertionResult close = Close(*actual, outputs[i].view());
    if (!close) return close << " in output " << i;
  }
  return testing::AssertionSuccess();
}

std::string PortsOf(const absl::StatusOr<Model>& model) {
  if (!model.ok()) return model.status().ToString();
  std::string text;
  for (const PortInfo& input : model->inputs()) text += input.name + " ";
  text += "->";
  for (const PortInfo& output : model->outputs()) text += " " + output.name;
  return text;
}

std::string OpsOf(const ModelSummary& summary) {
  std::string text;
  for (const ModelSummary::OpCount& op : summary.ops) {
    text += Cat(text.empty() ? "" : " ", op.supported ? "" : "!", op.name,
                op.count > 1 ? Cat("*", op.count) : "");
  }
  return text;
}

}  // namespace infer::test
