#include "server/api/kserve_status.h"

#include <ranges>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "infer/system_info.h"
#include "server/formats/json.h"
#include "server/formats/kserve_tensor.h"
#include "server/log.h"

namespace infer::server {
namespace {

constexpr const char* kPlatform = "libinfer";

// The protocol has no word for an unknown rank.
Shape DimsOf(const PortInfo& port) { return port.shape.value_or(Shape{kUnknownDim}); }

void DescribePort(const PortInfo& port, inference::ModelMetadataResponse::Port& out) {
  out.set_name(port.name);
  out.mutable_datatype()->assign(KserveNameOf(port.type));
  for (const int64_t dim : DimsOf(port)) out.add_shape(dim);
}

template <typename Port>
void ConfigurePort(const PortInfo& port, Port& out) {
  out.set_name(port.name);
  inference::ModelConfigResponse::DataType type = inference::ModelConfigResponse::TYPE_STRING;
  if (!IsString(port.type))
    inference::ModelConfigResponse::DataType_Parse(Cat("TYPE_", KserveNameOf(port.type)), &type);
  out.set_data_type(type);
  for (const int64_t dim : DimsOf(port)) out.add_dims(dim);
}

const char* StateName(Stage stage) {
  using Stages = tensorflow::serving::ModelVersionStatus;
  switch (stage) {
    case Stages::AVAILABLE:
      return "READY";
    case Stages::UNLOADING:
      return "UNLOADING";
    case Stages::END:
      return "UNAVAILABLE";
    default:
      return "LOADING";
  }
}

// An index of -1 means that the field is no list.
std::string FieldJson(const google::protobuf::Message& message,
                      const google::protobuf::FieldDescriptor* field, int index) {
  const google::protobuf::Reflection& read = *message.GetReflection();
  const bool single = index < 0;
  switch (field->cpp_type()) {
    using enum google::protobuf::FieldDescriptor::CppType;
    case CPPTYPE_MESSAGE:
      return KserveJson(single ? read.GetMessage(message, field)
                               : read.GetRepeatedMessage(message, field, index));
    case CPPTYPE_STRING:
      return Quoted(single ? read.GetString(message, field)
                           : read.GetRepeatedString(message, field, index));
    case CPPTYPE_ENUM:
      return Quoted(read.GetEnum(message, field)->name());
    case CPPTYPE_INT32:
      return Cat(read.GetInt32(message, field));
    default:
      return Cat(read.GetRepeatedInt64(message, field, index));
  }
}

}  // namespace

inference::ServerMetadataResponse KserveServer() {
  inference::ServerMetadataResponse server;
  server.set_name("infer-server");
  server.set_version(GetSystemInfo().version);
  server.add_extensions("binary_tensor_data");
  server.add_extensions("model_configuration");
  return server;
}

absl::StatusOr<inference::ModelMetadataResponse> KserveMetadata(const Catalog& catalog,
                                                                const VersionChoice& choice) {
  INFER_ASSIGN_OR_RETURN(const std::shared_ptr<Version> version, catalog.Find(choice));
  INFER_ASSIGN_OR_RETURN(const Signature* signature, version->Find(""));
  INFER_ASSIGN_OR_RETURN(const std::vector<VersionState> states, catalog.StatesOf(choice));
  inference::ModelMetadataResponse metadata;
  metadata.set_name(version->model);
  metadata.set_platform(kPlatform);
  for (auto state = states.rbegin(); state != states.rend(); ++state) {
    if (state->stage == tensorflow::serving::ModelVersionStatus::AVAILABLE)
      metadata.add_versions(Cat(state->number));
  }
  for (const PortInfo& port : signature->model().inputs())
    DescribePort(port, *metadata.add_inputs());
  for (const PortInfo& port : signature->model().outputs())
    DescribePort(port, *metadata.add_outputs());
  return metadata;
}

absl::StatusOr<inference::ModelConfigResponse> KserveConfig(const Catalog& catalog,
                                                            const VersionChoice& choice) {
  INFER_ASSIGN_OR_RETURN(const std::shared_ptr<Version> version, catalog.Find(choice));
  INFER_ASSIGN_OR_RETURN(const Signature* signature, version->Find(""));
  inference::ModelConfigResponse response;
  inference::ModelConfigResponse::Config& config = *response.mutable_config();
  config.set_name(version->model);
  config.set_platform(kPlatform);
  for (const PortInfo& port : signature->model().inputs()) ConfigurePort(port, *config.add_input());
  for (const PortInfo& port : signature->model().outputs())
    ConfigurePort(port, *config.add_output());
  return response;
}

inference::RepositoryIndexResponse KserveIndex(const Catalog& catalog, bool only_ready) {
  inference::RepositoryIndexResponse index;
  for (const std::string& name : catalog.Models()) {
    for (const VersionState& state :
         catalog.StatesOf({name}).value_or(std::vector<VersionState>())) {
      if (only_ready && state.stage != tensorflow::serving::ModelVersionStatus::AVAILABLE) continue;
      inference::RepositoryIndexResponse::Model& model = *index.add_models();
      model.set_name(name);
      model.set_version(Cat(state.number));
      model.set_state(StateName(state.stage));
      model.set_reason(MessageOf(state.status));
    }
  }
  return index;
}

std::string KserveJson(const google::protobuf::Message& message) {
  std::string out = "{";
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const google::protobuf::FieldDescriptor* field = message.GetDescriptor()->field(i);
    out += Cat(i == 0 ? "" : ",", Quoted(field->name()), ":");
    if (field->is_repeated()) {
      AppendJsonList(out, std::views::iota(0, message.GetReflection()->FieldSize(message, field)),
                     [&](int index) { out += FieldJson(message, field, index); });
    } else {
      out += FieldJson(message, field, -1);
    }
  }
  return out + "}";
}

}  // namespace infer::server
