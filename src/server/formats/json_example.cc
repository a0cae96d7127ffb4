#include "server/formats/json_example.h"

#include "base/errors.h"
#include "server/formats/json_tensor.h"
#include "tensorflow_core.pb.h"

namespace infer::server {
namespace {

absl::Status AddToFeature(const Json& value, tensorflow::Feature& feature, TensorRoom& room) {
  const tensorflow::Feature::KindCase kind = feature.kind_case();
  if (value.kind() == Json::Kind::kTrue || value.kind() == Json::Kind::kFalse) {
    feature.mutable_int64_list()->add_value(value.kind() == Json::Kind::kTrue ? 1 : 0);
  } else if (value.kind() != Json::Kind::kNumber) {
    INFER_ASSIGN_OR_RETURN(const std::string_view bytes, BytesOfJson(value, room));
    feature.mutable_bytes_list()->add_value(std::string(bytes));
  } else if (value.text().find_first_not_of("-0123456789") == std::string_view::npos) {
    INFER_ASSIGN_OR_RETURN(const int64_t integer, IntegerOfJson(value));
    feature.mutable_int64_list()->add_value(integer);
  } else {
    INFER_ASSIGN_OR_RETURN(const float real, FloatOfJson(value));
    feature.mutable_float_list()->add_value(real);
  }
  if (kind == tensorflow::Feature::KIND_NOT_SET || kind == feature.kind_case())
    return absl::OkStatus();
  return Invalid(value.Describe(),
                 " is of another kind than the values before it; a float needs its point");
}

}  // namespace

absl::StatusOr<std::string> ExampleOfJson(const Json& object, TensorRoom& room) {
  if (!object.is_object())
    return Invalid("an example is ", object.Describe(), "; expected an object");
  // The message takes many times the bytes that it is written in, though only until then.
  constexpr int64_t kBytesPerValue = 64;
  INFER_RETURN_IF_ERROR(TensorRoom(room.most()).Charge(object.extent(), kBytesPerValue));
  tensorflow::Example example;
  for (const Json& key : object) {
    tensorflow::Example::Features::Entry& entry = *example.mutable_features()->add_feature();
    entry.set_key(std::string(key.text()));
    tensorflow::Feature& feature = *entry.mutable_value();
    absl::Status status;
    if (key.value().is_array()) {
      for (const Json& item : key.value()) {
        if (status.ok()) status = AddToFeature(item, feature, room);
      }
    } else {
      status = AddToFeature(key.value(), feature, room);
    }
    if (!status.ok()) return Annotate(status, Cat("feature ", key.Describe()));
  }
  return example.SerializeAsString();
}

}  // namespace infer::server
