#ifndef INFER_PORT_H_
#define INFER_PORT_H_

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "infer/element_type.h"
#include "infer/shape.h"

namespace infer {

// One of a model's inputs or outputs, by name or by position. It borrows the name, as a
// std::string_view does, and is meant for parameters.
class Port {
 public:
  constexpr Port(std::string_view name)
      : name_(name.empty() ? "" : name.data()), number_(static_cast<int64_t>(name.size())) {}
  constexpr Port(const char* name) : Port(std::string_view(name)) {}
  Port(const std::string& name) : Port(std::string_view(name)) {}
  template <std::integral T>
  constexpr Port(T index) : number_(static_cast<int64_t>(index)) {}

  constexpr bool by_index() const { return name_ == nullptr; }
  constexpr int64_t index() const { return by_index() ? number_ : 0; }
  constexpr std::string_view name() const {
    return by_index() ? std::string_view() : std::string_view(name_, static_cast<size_t>(number_));
  }

 private:
  // Two words, so that it is passed in registers.
  const char* name_ = nullptr;
  int64_t number_;  // The index, or the name's length.
};

// A Port that owns its name, for option structs.
class PortName {
 public:
  PortName(const char* name) : PortName(Port(name)) {}
  PortName(const std::string& name) : PortName(Port(name)) {}
  PortName(std::string_view name) : PortName(Port(name)) {}
  template <std::integral T>
  PortName(T index) : PortName(Port(index)) {}
  PortName(Port port) : name_(port.name()), index_(port.index()), by_index_(port.by_index()) {}

  operator Port() const { return by_index_ ? Port(index_) : Port(name_); }

 private:
  std::string name_;
  int64_t index_;
  bool by_index_;
};

// An integer q stands for the real (q - zero_point) * scale.
struct Quantization {
  float scale = 1;
  int32_t zero_point = 0;

  bool operator==(const Quantization&) const = default;
};

// What a model declares about an input or output.
struct PortInfo {
  std::string name;
  ElementType type = ElementType::kF32;
  // Absent where even the rank is unknown. A dimension may be kUnknownDim.
  std::optional<Shape> shape;
  // The model's names for its unknown dimensions ("batch"): empty, or one for each dimension, ""
  // where it has none. Inputs that share a name must agree on that dimension.
  std::vector<std::string> dim_names;
  // Empty, or the name of each entry of the last axis: the classes of a classifier's ZipMap, with
  // integers in decimal, or the labels packed in a TFLite file.
  std::vector<std::string> labels;
  // Where the file gives one for the whole port, as TFLite does. The port takes or gives the
  // integers.
  std::optional<Quantization> quantization;

  // What the file declares, where that is no tensor.
  enum class Form : uint8_t {
    kTensor,
    // A ZipMap's maps, one for each row, whose keys are the labels.
    kMapsOfIntegers,
    kMapsOfStrings,
    // The elements of a sequence's items, one after another. Two ports of i64 go with it, after the
    // file's own: NAME.bounds has 0 and then each item's end, and NAME.dims each item's shape.
    kSequence,
    kPartOfSequence
  };
  Form form = Form::kTensor;
};

}  // namespace infer

#endif  // INFER_PORT_H_
