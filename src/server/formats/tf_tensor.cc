#include "server/formats/tf_tensor.h"

#include <algorithm>
#include <concepts>
#include <protozero/varint.hpp>

#include "base/elements.h"
#include "base/errors.h"

namespace infer::server {
namespace {

tensorflow::DataType DataTypeOf(ElementType type) {
  using enum tensorflow::DataType;
  constexpr tensorflow::DataType kTypes[] = {
      DT_BOOL,  DT_INT8,   DT_UINT8, DT_INT16,    DT_UINT16, DT_INT32,  DT_UINT32,
      DT_INT64, DT_UINT64, DT_HALF,  DT_BFLOAT16, DT_FLOAT,  DT_DOUBLE, DT_STRING};
  return kTypes[static_cast<int>(type)];
}

// The list for such elements, to read and to write.
template <typename T>
constexpr auto ListFor() {
  using P = tensorflow::TensorProto;
#define INFER_LIST(name) \
  std::pair([](const P& p) -> auto& { return p.name(); }, [](P& p) { return p.mutable_##name(); })
  if constexpr (std::same_as<T, bool>)
    return INFER_LIST(bool_val);
  else if constexpr (std::same_as<T, float>)
    return INFER_LIST(float_val);
  else if constexpr (std::same_as<T, double>)
    return INFER_LIST(double_val);
  else if constexpr (std::same_as<T, int64_t>)
    return INFER_LIST(int64_val);
  else if constexpr (std::same_as<T, uint32_t>)
    return INFER_LIST(uint32_val);
  else if constexpr (std::same_as<T, uint64_t>)
    return INFER_LIST(uint64_val);
  else if constexpr (std::same_as<T, std::string_view>)
    return INFER_LIST(string_val);
  else if constexpr (Half<T>)
    return INFER_LIST(half_val);
  else
    return INFER_LIST(int_val);
#undef INFER_LIST
}

int ValuesIn(const tensorflow::TensorProto& p) {
  return p.bool_val_size() + p.float_val_size() + p.double_val_size() + p.int64_val_size() +
         p.uint32_val_size() + p.uint64_val_size() + p.string_val_size() + p.half_val_size() +
         p.int_val_size();
}

// A short list's last value fills the rest, and an empty one means zeros.
template <typename T>
absl::Status ReadTypedList(const tensorflow::TensorProto& proto, Tensor& tensor, TensorRoom& room) {
  const auto& list = ListFor<T>().first(proto);
  const std::span<T> out = tensor.mutable_values<T>();
  if (list.size() != ValuesIn(proto))
    return Invalid("it has values in a field that is not that of ",
                   tensorflow::DataType_Name(proto.dtype()));
  if (list.size() > std::ssize(out))
    return Invalid("it has ", list.size(), " values for the shape ", tensor.shape());
  INFER_RETURN_IF_ERROR(CopyList(list, out));
  const T last = list.empty() ? T() : out[list.size() - 1];
  const std::span<T> rest = out.subspan(list.size());
  if constexpr (std::same_as<T, std::string_view>)
    INFER_RETURN_IF_ERROR(room.Charge(std::ssize(rest), std::ssize(last)));
  std::ranges::fill(rest, last);
  return absl::OkStatus();
}

// All the lengths come first, as varints.
absl::Status ReadPackedStrings(std::string_view content, std::span<std::string_view> out) {
  const auto damaged = [] { return Invalid("its tensor_content does not hold its strings"); };
  const char* const end = content.data() + content.size();
  const char* lengths = content.data();
  try {
    const char* next = lengths;
    for (size_t i = 0; i < out.size(); ++i) protozero::skip_varint(&next, end);
    for (std::string_view& text : out) {
      const uint64_t size = protozero::decode_varint(&lengths, end);
      if (std::cmp_greater(size, end - next)) return damaged();
      text = {std::exchange(next, next + size), size};
    }
    return next == end ? absl::OkStatus() : damaged();
  } catch (const protozero::exception&) {
    return damaged();
  }
}

}  // namespace

absl::StatusOr<Tensor> ReadTensorProto(const tensorflow::TensorProto& proto, ElementType type,
                                       TensorRoom& room) {
  if (proto.dtype() != DataTypeOf(type)) {
    const std::string& name = tensorflow::DataType_Name(proto.dtype());
    return Invalid("expected ", tensorflow::DataType_Name(DataTypeOf(type)), ", not ",
                   name.empty() ? Cat("the type ", static_cast<int>(proto.dtype())) : name);
  }
  if (proto.tensor_shape().unknown_rank()) return Invalid("its rank is unknown");
  Shape shape;
  for (const auto& dim : proto.tensor_shape().dim()) shape.push_back(dim.size());
  INFER_ASSIGN_OR_RETURN(Tensor tensor, room.Allocate(type, shape));
  const std::string& content = proto.tensor_content();
  if (content.empty()) {
    INFER_RETURN_IF_ERROR(WithElement(type, [&]<typename T>(std::type_identity<T>) {
      return ReadTypedList<T>(proto, tensor, room);
    }));
  } else {
    INFER_RETURN_IF_ERROR(
        IsString(type) ? ReadPackedStrings(content, tensor.mutable_values<std::string_view>())
                       : CopyNumbers(content, tensor));
  }
  return tensor;
}

void WriteTensorProto(const TensorView& tensor, bool as_content, tensorflow::TensorProto& proto) {
  proto.set_dtype(DataTypeOf(tensor.type));
  tensorflow::TensorShapeProto& shape = *proto.mutable_tensor_shape();
  for (const int64_t dim : tensor.shape) shape.add_dim()->set_size(dim);
  if (tensor.size == 0) return;
  if (as_content && !IsString(tensor.type))
    return proto.set_tensor_content(tensor.data, tensor.size * SizeOf(tensor.type));
  WithElement(tensor.type, [&]<typename T>(std::type_identity<T>) {
    const std::span values(static_cast<const T*>(tensor.data), tensor.size);
    auto& list = *ListFor<T>().second(proto);
    if constexpr (std::same_as<T, std::string_view>) {
      for (const T value : values) list.Add()->assign(value);
    } else if constexpr (Half<T>) {
      for (const T value : values) list.Add(value.bits);
    } else {
      list.Add(values.begin(), values.end());
    }
  });
}

tensorflow::TensorInfo TensorInfoOf(const PortInfo& port) {
  tensorflow::TensorInfo info;
  info.set_name(port.name);
  info.set_dtype(DataTypeOf(port.type));
  tensorflow::TensorShapeProto& shape = *info.mutable_tensor_shape();
  shape.set_unknown_rank(!port.shape);
  for (const int64_t dim : port.shape.value_or(Shape())) shape.add_dim()->set_size(dim);
  return info;
}

}  // namespace infer::server
