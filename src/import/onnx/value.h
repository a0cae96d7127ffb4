#ifndef INFER_IMPORT_ONNX_VALUE_H_
#define INFER_IMPORT_ONNX_VALUE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/expr.h"

namespace infer::onnx {

using Labels = std::vector<std::string>;

// What a name stands for. All but plain tensors exist only while importing: the IR gets their
// parts. An optional that holds something is that thing.
struct Value {
  enum class Form : uint8_t {
    kPlain,     // A tensor, or nothing.
    kSequence,  // The parts are its items.
    kList,      // A sequence whose length is not known at load; see ops/list.h.
    kNibbles,   // A constant of 4-bit integers, whose one part has a byte for each.
    kMap,       // Its one part has a column for each of the labels.
  };

  Value() = default;
  Value(Expr tensor) : tensor(tensor) {}
  static Value Of(Form form, Exprs parts) {
    Value value;
    value.form = form;
    value.parts = std::make_shared<const Exprs>(std::move(parts));
    return value;
  }
  static Value Sequence(Exprs items) { return Of(Form::kSequence, std::move(items)); }

  bool is_sequence() const { return form == Form::kSequence || form == Form::kList; }
  // For a message.
  std::string_view kind() const {
    constexpr std::string_view kKinds[] = {"an empty optional", "a sequence",
                                           "a sequence whose length is not known at load",
                                           "a tensor of 4-bit integers", "a map"};
    return tensor ? "a tensor" : kKinds[static_cast<int>(form)];
  }

  Form form = Form::kPlain;
  Expr tensor;
  std::shared_ptr<const Exprs> parts;
  std::shared_ptr<const Labels> labels;
  bool has_integer_labels = false;
  ElementType item_type = ElementType::kF32;  // Of a sequence with no items.
  int item_rank = -1;                         // Of a list, if it is known.
};
using Values = std::vector<Value>;

}  // namespace infer::onnx

#endif  // INFER_IMPORT_ONNX_VALUE_H_
