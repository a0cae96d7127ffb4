#include "server/api/tf_predict.h"

#include <vector>

#include "server/formats/json.h"
#include "server/formats/json_tensor.h"
#include "server/formats/tf_tensor.h"
#include "tf_serving.pb.h"

namespace infer::server {
namespace {

using tensorflow::serving::PredictRequest;

class ProtoPredict final : public Inference {
 public:
  ProtoPredict(const Settings& settings, Parsed<PredictRequest> request)
      : Inference(settings), request_(std::move(request)) {}

  static absl::StatusOr<VersionChoice> ChoiceIn(const PredictRequest& request) {
    return VersionChoice::Of(request.model_spec());
  }

  Reply Finish() override { return {response_.SerializeAsString()}; }

 private:
  absl::Status MakeTasks() override {
    INFER_ASSIGN_OR_RETURN(Signature * signature,
                           version().Find(request_->model_spec().signature_name(),
                                          absl::StatusCode::kFailedPrecondition));
    AddTask(*signature, true);
    for (const auto& input : request_->inputs()) {
      INFER_RETURN_IF_ERROR(SetInput(input.first, [&](const PortInfo& port) {
        return ReadTensorProto(input.second, port.type, room());
      }));
    }
    const std::vector<std::string_view> filter(request_->output_filter().begin(),
                                               request_->output_filter().end());
    INFER_ASSIGN_OR_RETURN(chosen_, ChooseOutputs(filter));
    Describe(version(), signature->name(), *response_.mutable_model_spec());
    return absl::OkStatus();
  }

  absl::Status Encode(size_t /*task*/, std::span<const TensorView> outputs) override {
    for (const int i : chosen_) {
      WriteTensorProto(outputs[i], settings().enable_serialization_as_tensor_content,
                       (*response_.mutable_outputs())[model().outputs()[i].name]);
    }
    return absl::OkStatus();
  }

  const Parsed<PredictRequest> request_;
  std::vector<int> chosen_;
  tensorflow::serving::PredictResponse response_;
};

bool NamesInputs(const Json& value) { return value.is_object() && !IsBase64(value); }

class JsonPredict final : public Inference {
 public:
  JsonPredict(const Settings& settings, std::string& body) : Inference(settings), body_(body) {}

  Reply Finish() override { return {std::move(reply_)}; }

 private:
  absl::Status MakeTasks() override {
    INFER_ASSIGN_OR_RETURN(const std::vector<Json> values,
                           ParseJson(body_, settings().max_tensor_bytes));
    INFER_ASSIGN_OR_RETURN(const std::string_view name, SignatureNameIn(values[0]));
    INFER_ASSIGN_OR_RETURN(Signature * signature, version().Find(name));
    AddTask(*signature, true);
    const Json* rows = values[0].Find("instances");
    const Json* columns = values[0].Find("inputs");
    in_rows_ = rows != nullptr;
    if (in_rows_ == (columns != nullptr)) return Invalid("expected either 'instances' or 'inputs'");
    return in_rows_ ? ReadRows(*rows) : ReadColumns(*columns);
  }

  absl::Status ReadWhole(std::string_view name, const Json& value) {
    return SetInput(name, [&](const PortInfo& port) -> absl::StatusOr<Tensor> {
      INFER_ASSIGN_OR_RETURN(Tensor tensor, room().Allocate(port.type, ShapeOfJson(value)));
      INFER_RETURN_IF_ERROR(ReadJsonElements(value, tensor.shape(), tensor, 0, room()));
      return tensor;
    });
  }

  absl::Status ReadUnnamed(const Json& value) {
    if (model().inputs().size() == 1) return ReadWhole(model().inputs()[0].name, value);
    return Invalid("the model has ", model().inputs().size(),
                   " inputs, so the request must name them");
  }

  absl::Status ReadColumns(const Json& columns) {
    if (!NamesInputs(columns)) return ReadUnnamed(columns);
    // TensorFlow Serving passes over other keys in this form, though not in rows.
    for (const Json& key : columns) {
      if (model().InputIndex(key.text()).ok())
        INFER_RETURN_IF_ERROR(ReadWhole(key.text(), key.value()));
    }
    return absl::OkStatus();
  }

  absl::Status ReadRows(const Json& rows) {
    if (!rows.is_array() || rows.size() == 0)
      return Invalid("'instances' is ", rows.Describe(), "; expected a list of at least one");
    const Json& first = *rows.begin();
    if (!NamesInputs(first)) return ReadUnnamed(rows);
    for (const Json& key : first) {
      INFER_RETURN_IF_ERROR(
          SetInput(key.text(), [&](const PortInfo& port) { return Stack(rows, key, port.type); }));
    }
    return absl::OkStatus();
  }

  // The values that each row has under a key of the first.
  absl::StatusOr<Tensor> Stack(const Json& rows, const Json& key, ElementType type) {
    const Shape each = ShapeOfJson(key.value());
    Shape shape = {rows.size()};
    for (const int64_t dim : each) shape.push_back(dim);
    INFER_ASSIGN_OR_RETURN(Tensor tensor, room().Allocate(type, shape));
    const int64_t step = static_cast<int64_t>(tensor.size()) / rows.size();
    int64_t index = 0;
    for (const Json& row : rows) {
      const Json* value = row.size() == (*rows.begin()).size() ? row.Find(key.text()) : nullptr;
      if (value == nullptr) return Invalid("instance ", index, " has other keys than the first");
      const absl::Status status = ReadJsonElements(*value, each, tensor, index * step, room());
      if (!status.ok()) return Annotate(status, Cat("instance ", index));
      ++index;
    }
    return tensor;
  }

  absl::Status Encode(size_t /*task*/, std::span<const TensorView> outputs) override {
    reply_ = in_rows_ ? R"({"predictions":)" : R"({"outputs":)";
    for (size_t i = 0; in_rows_ && i < outputs.size(); ++i) {
      if (outputs[i].shape.empty() || outputs[i].shape[0] != outputs[0].shape[0]) {
        return Invalid("the output '", model().outputs()[i].name, "' is ", Shape(outputs[i].shape),
                       ", but rows need outputs that share their first dimension; send 'inputs' "
                       "for 'instances'");
      }
    }
    if (in_rows_ && outputs.size() > 1) {
      reply_ += '[';
      for (int64_t row = 0; row < outputs[0].shape[0]; ++row) {
        if (row > 0) reply_ += ',';
        INFER_RETURN_IF_ERROR(AppendOutputs(outputs, row));
      }
      reply_ += ']';
    } else {
      INFER_RETURN_IF_ERROR(AppendOutputs(outputs, std::nullopt));
    }
    reply_ += '}';
    return absl::OkStatus();
  }

  absl::Status AppendOutputs(std::span<const TensorView> outputs, std::optional<int64_t> row) {
    const bool named = outputs.size() != 1;
    if (named) reply_ += '{';
    for (size_t i = 0; i < outputs.size(); ++i) {
      const TensorView& output = outputs[i];
      const std::string& name = model().outputs()[i].name;
      if (named) {
        INFER_RETURN_IF_ERROR(room().Charge(std::ssize(name)));  // Each row repeats it.
        if (i > 0) reply_ += ',';
        AppendQuoted(reply_, name);
        reply_ += ':';
      }
      const int64_t first = row ? *row * (static_cast<int64_t>(output.size) / output.shape[0]) : 0;
      AppendJsonElements(reply_, output, output.shape.subspan(row ? 1 : 0), first,
                         name.ends_with("_bytes"));
    }
    if (named) reply_ += '}';
    return absl::OkStatus();
  }

  std::string& body_;
  bool in_rows_ = false;
  std::string reply_;
};

}  // namespace

absl::StatusOr<Request> ReadPredict(const Settings& settings, std::string_view message) {
  return ReadRequest<ProtoPredict, PredictRequest>(settings, message);
}

std::unique_ptr<Inference> PredictFromJson(const Settings& settings, std::string& body) {
  return std::make_unique<JsonPredict>(settings, body);
}

absl::StatusOr<std::string_view> SignatureNameIn(const Json& request) {
  const Json* name = request.Find("signature_name");
  if (name == nullptr) return std::string_view();
  if (!name->is_string())
    return Invalid("'signature_name' is ", name->Describe(), "; expected a string");
  return name->text();
}

void Describe(const Version& version, std::string_view signature,
              tensorflow::serving::ModelSpec& spec) {
  spec.set_name(version.model);
  spec.mutable_version()->set_value(version.number);
  spec.set_signature_name(std::string(signature));
}

}  // namespace infer::server
