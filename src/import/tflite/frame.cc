#include "import/tflite/frame.h"

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/tflite/constants.h"
#include "import/tflite/ops/op_table.h"

namespace infer::tflite {

Frame::Frame(Environment& environment, int64_t subgraph, Builder& builder, Memory& memory,
             int depth)
    : environment_(environment),
      index_(subgraph),
      graph_(environment.file.subgraph(subgraph)),
      builder_(builder),
      memory_(memory),
      depth_(depth) {}

void Frame::Give(int64_t tensor, const Value& value) {
  values_[tensor] = {Within(builder_, value.expr), value.handle};
}

Values Frame::Run(const Ints& outputs) {
  builder_.Fail(builder_.budget().CheckNesting(depth_));
  for (const fb::Operator* op : environment_.survey.operators.at(index_)) {
    const Ints results = ListOf(op->outputs());
    builder_.SetSource(Cat(environment_.file.NameOf(*op), " '",
                           results.empty() ? "" : TextOf(tensor(results[0]).name()), "'"));
    builder_.Fail(builder_.budget().ChargeNodes(1));
    if (!builder_.ok()) break;
    ++environment_.ops_met;
    const Values values = TranslateOp(*this, *op);
    for (size_t i = 0; i < values.size(); ++i) {
      if (values_.try_emplace(results[i], values[i]).second) producers_[results[i]] = op;
    }
  }
  Values values;
  for (const int64_t output : outputs) values.push_back(ValueOf(output));
  return values;
}

Values Frame::Call(int64_t subgraph, const Values& arguments, Builder& builder,
                   Memory& memory) const {
  const fb::Subgraph& graph = environment_.file.subgraph(subgraph);
  const Ints inputs = ListOf(graph.inputs());
  if (inputs.size() != arguments.size())
    builder.Fail(Invalid("subgraph ", subgraph, " takes ", inputs.size(), " tensors, not ",
                         arguments.size()));
  Frame frame(environment_, subgraph, builder, memory, depth_ + 1);
  for (size_t i = 0; builder.ok() && i < inputs.size(); ++i) frame.Give(inputs[i], arguments[i]);
  const Sources caller = builder.sources();
  Values results = frame.Run(ListOf(graph.outputs()));
  builder.SetSources(caller);
  return results;
}

Value Frame::ValueOf(int64_t index) {
  if (const auto found = values_.find(index); found != values_.end()) return found->second;
  if (!builder_.ok()) return {Expr(builder_, kNoValue)};
  const fb::Tensor& declared = tensor(index);
  if (const auto name = environment_.state_names.find(&declared);
      name != environment_.state_names.end())
    return {Within(builder_, memory_[name->second])};
  Tensor& constant = environment_.constants[&declared];
  if (!constant) {
    const absl::StatusOr<Tensor> read =
        ReadConstant(environment_.file, declared, builder_.budget());
    const std::string subject = Cat("the tensor '", TextOf(declared.name()), "'");
    if (!read.ok()) return {Refuse(builder_, Annotate(read.status(), subject))};
    if (!*read)
      return {Refuse(builder_,
                     Invalid(subject, " is neither fed, stored nor computed before it is read"))};
    constant = *read;
  }
  return values_[index] = {Expr(builder_, builder_.Constant(constant))};
}

const fb::Operator* Frame::ProducerOf(int64_t tensor) const {
  const auto found = producers_.find(tensor);
  return found == producers_.end() ? nullptr : found->second;
}

}  // namespace infer::tflite
