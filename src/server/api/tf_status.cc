#include "server/api/tf_status.h"

#include <google/protobuf/util/json_util.h>

#include <vector>

#include "base/errors.h"
#include "server/api/tf_predict.h"
#include "server/log.h"

namespace infer::server {

namespace tfs = tensorflow::serving;

tfs::StatusProto ProtoOf(const absl::Status& status) {
  tfs::StatusProto proto;
  proto.set_error_code(static_cast<tfs::StatusProto::Code>(status.code()));
  proto.set_error_message(MessageOf(status));
  return proto;
}

absl::StatusOr<tfs::GetModelStatusResponse> ModelStatus(const Catalog& catalog,
                                                        const VersionChoice& choice) {
  INFER_ASSIGN_OR_RETURN(const std::vector<VersionState> states, catalog.StatesOf(choice));
  tfs::GetModelStatusResponse response;
  for (const VersionState& state : states) {
    tfs::ModelVersionStatus& entry = *response.add_model_version_status();
    entry.set_version(state.number);
    entry.set_state(state.stage);
    *entry.mutable_status() = ProtoOf(state.status);
  }
  return response;
}

tfs::ModelList ListModels(const Catalog& catalog) {
  tfs::ModelList list;
  for (const std::string& name : catalog.Models()) {
    tfs::ModelList::Model& model = *list.add_models();
    model.set_name(name);
    if (const auto status = ModelStatus(catalog, {name}); status.ok())
      *model.mutable_model_version_status() = status->model_version_status();
  }
  return list;
}

tfs::GetModelMetadataResponse TfMetadata(const Version& version) {
  tfs::GetModelMetadataResponse response;
  Describe(version, "", *response.mutable_model_spec());
  (*response.mutable_metadata())["signature_def"].PackFrom(version.definitions);
  return response;
}

absl::StatusOr<std::string> TfMetadataJson(const Version& version) {
  tfs::ModelSpec spec;
  Describe(version, "", spec);
  INFER_ASSIGN_OR_RETURN(const std::string model, TfJson(spec));
  INFER_ASSIGN_OR_RETURN(const std::string signatures, TfJson(version.definitions));
  return Cat("{\n\"model_spec\": ", model, ",\n\"metadata\": {\"signature_def\": ", signatures,
             "}\n}\n");
}

absl::StatusOr<std::string> TfJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) return Internal(status.ToString());
  return json;
}

}  // namespace infer::server
