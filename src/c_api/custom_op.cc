#include "infer/custom_op.h"

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "c_api/boundary.h"

struct infer_attributes {
  const infer::Attributes& all;
};

struct infer_output_types {
  std::vector<infer::TensorType> types;
};

namespace infer::c {
namespace {

// With no allocation, for an op of any usual number of operands.
template <typename View>
absl::InlinedVector<infer_tensor, 32> ViewsOf(std::span<const View> views) {
  absl::InlinedVector<infer_tensor, 32> converted;
  for (const View& view : views) converted.push_back(ToView(view));
  return converted;
}

CustomOp ToCustomOp(const infer_custom_op& op) {
  const auto shape_rule =
      [op](const Attributes& all,
           std::span<const TensorType> types) -> absl::StatusOr<std::vector<TensorType>> {
    std::vector<infer_tensor> inputs;
    for (const TensorType& input : types)
      inputs.push_back(ToView(TensorView{input.type, input.shape}));
    const infer_attributes attributes = {all};
    infer_output_types outputs;
    INFER_RETURN_IF_ERROR(
        ToStatus(op.shape_rule(op.context, &attributes, inputs.data(), inputs.size(), &outputs)));
    return outputs.types;
  };
  const auto run = [op](const Attributes& all, std::span<const TensorView> inputs,
                        std::span<const MutableTensorView> outputs) {
    const infer_attributes attributes = {all};
    return ToStatus(op.run(op.context, &attributes, ViewsOf(inputs).data(), inputs.size(),
                           ViewsOf(outputs).data(), outputs.size()));
  };
  return {op.domain ? op.domain : "", op.name, shape_rule, run, op.realtime};
}

const AttributeValue* FindAttribute(const infer_attributes* attributes, const char* name) {
  if (attributes == nullptr || name == nullptr) return nullptr;
  const auto found = attributes->all.find(name);
  return found == attributes->all.end() ? nullptr : &found->second;
}

template <typename T>
bool ViewNumbers(const AttributeValue* found, infer_tensor& value) {
  const auto* list = std::get_if<std::vector<T>>(found);
  const T* one = std::get_if<T>(found);
  if (list == nullptr && one == nullptr) return false;
  value = {static_cast<infer_type>(ElementTypeOf<T>()), list ? INFER_NO_SHAPE : 0, nullptr,
           const_cast<T*>(list ? list->data() : one), list ? list->size() : 1};
  return true;
}

}  // namespace

INFER_BEGIN_C_API
extern "C" {

infer_error* infer_load_options_add_custom_op(infer_load_options* options,
                                              const infer_custom_op* op) {
  return Call(__func__, {options, op}, [&] {
    if (op->name == nullptr || op->shape_rule == nullptr || op->run == nullptr)
      return Invalid("a custom op needs a name, a shape rule and a function to run");
    options->custom_ops.push_back(ToCustomOp(*op));
    return absl::OkStatus();
  });
}

infer_error* infer_output_types_add(infer_output_types* outputs, infer_type type,
                                    const int64_t* shape, int32_t rank) {
  return Call(__func__, {outputs}, [&] {
    return WithTypeAndShape(type, shape, rank, [&](ElementType element, const Shape* dims) {
      if (dims == nullptr) return Invalid("an output needs a shape");
      outputs->types.push_back({element, *dims});
      return absl::OkStatus();
    });
  });
}

bool infer_attribute(const infer_attributes* attributes, const char* name, infer_tensor* value) {
  const AttributeValue* found = FindAttribute(attributes, name);
  if (value == nullptr) return false;
  const auto* tensor = std::get_if<Tensor>(found);
  if (tensor == nullptr || tensor->type() == ElementType::kString)
    return ViewNumbers<int64_t>(found, *value) || ViewNumbers<float>(found, *value);
  *value = ToView(tensor->view());
  return true;
}

infer_string infer_attribute_string(const infer_attributes* attributes, const char* name,
                                    size_t index) {
  const AttributeValue* found = FindAttribute(attributes, name);
  const auto* list = std::get_if<std::vector<std::string>>(found);
  const std::string* text = index == 0 ? std::get_if<std::string>(found) : nullptr;
  if (list != nullptr && index < list->size()) text = &(*list)[index];
  return text ? infer_string{text->c_str(), text->size()} : infer_string{};
}

}  // extern "C"
#pragma GCC visibility pop
}  // namespace infer::c
