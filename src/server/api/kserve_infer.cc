#include "server/api/kserve_infer.h"

#include <algorithm>
#include <vector>

#include "kserve.pb.h"
#include "server/api/tf_predict.h"
#include "server/formats/json.h"
#include "server/formats/json_tensor.h"
#include "server/formats/kserve_tensor.h"

namespace infer::server {
namespace {

// Each asks for another answer than the model's plain outputs.
absl::Status CheckParameter(std::string_view name) {
  constexpr std::string_view kRefused[] = {"classification", "sequence_id", "shared_memory_region"};
  return std::ranges::count(kRefused, name) == 0
             ? absl::OkStatus()
             : Unsupported("the parameter '", name, "' is not supported");
}

absl::StatusOr<Tensor> AllocateInput(const PortInfo& port, std::string_view datatype,
                                     const Shape& shape, TensorRoom& room) {
  if (datatype != KserveNameOf(port.type))
    return Invalid("expected ", KserveNameOf(port.type), ", not '", datatype, "'");
  return room.Allocate(port.type, shape);
}

class ProtoInfer final : public Inference {
 public:
  ProtoInfer(const Settings& settings, Parsed<inference::ModelInferRequest> request)
      : Inference(settings), request_(std::move(request)) {}

  static absl::StatusOr<VersionChoice> ChoiceIn(const inference::ModelInferRequest& request) {
    return VersionChoice::Of(request.model_name(), request.model_version());
  }

  Reply Finish() override { return {response_.SerializeAsString()}; }

 private:
  template <typename Message>
  static absl::Status CheckParameters(const Message& message) {
    for (const auto& [name, value] : message.parameters())
      INFER_RETURN_IF_ERROR(CheckParameter(name));
    return absl::OkStatus();
  }

  absl::Status MakeTasks() override {
    INFER_RETURN_IF_ERROR(CheckParameters(*request_));
    const auto named = request_->parameters().find("signature_name");
    INFER_ASSIGN_OR_RETURN(
        Signature * signature,
        version().Find(named == request_->parameters().end() ? "" : named->second.string_param()));
    AddTask(*signature, false);
    const auto& raw = request_->raw_input_contents();
    for (const inference::InferTensor& input : request_->inputs())
      INFER_RETURN_IF_ERROR(CheckParameters(input));
    if (!raw.empty() && raw.size() != request_->inputs_size())
      return Invalid("the request has ", raw.size(), " raw_input_contents for ",
                     request_->inputs_size(), " inputs");
    for (int i = 0; i < request_->inputs_size(); ++i) {
      const inference::InferTensor& input = request_->inputs(i);
      INFER_RETURN_IF_ERROR(
          SetInput(input.name(), [&](const PortInfo& port) -> absl::StatusOr<Tensor> {
            if (!raw.empty() && input.contents().ByteSizeLong() > 0)
              return Invalid("it has both contents and raw_input_contents");
            const Shape shape(std::span(input.shape().data(), input.shape().size()));
            INFER_ASSIGN_OR_RETURN(Tensor tensor,
                                   AllocateInput(port, input.datatype(), shape, room()));
            INFER_RETURN_IF_ERROR(raw.empty() ? ReadContents(input.contents(), tensor)
                                              : ReadRawElements(raw[i], tensor));
            return tensor;
          }));
    }
    std::vector<std::string_view> names;
    for (const auto& output : request_->outputs()) {
      INFER_RETURN_IF_ERROR(CheckParameters(output));
      names.push_back(output.name());
    }
    INFER_ASSIGN_OR_RETURN(chosen_, ChooseOutputs(names));
    return absl::OkStatus();
  }

  absl::Status Encode(size_t /*task*/, std::span<const TensorView> outputs) override {
    response_.set_model_name(version().model);
    response_.set_model_version(Cat(version().number));
    response_.set_id(request_->id());
    for (const int i : chosen_) {
      inference::InferTensor& output = *response_.add_outputs();
      output.set_name(model().outputs()[i].name);
      output.mutable_datatype()->assign(KserveNameOf(outputs[i].type));
      output.mutable_shape()->Add(outputs[i].shape.begin(), outputs[i].shape.end());
      AppendRawElements(*response_.add_raw_output_contents(), outputs[i]);
    }
    return absl::OkStatus();
  }

  const Parsed<inference::ModelInferRequest> request_;
  std::vector<int> chosen_;
  inference::ModelInferResponse response_;
};

const Json* ParameterOf(const Json& object, std::string_view name) {
  const Json* parameters = object.Find("parameters");
  return parameters == nullptr ? nullptr : parameters->Find(name);
}

bool FlagOf(const Json& object, std::string_view name, bool usual) {
  const Json* flag = ParameterOf(object, name);
  return flag == nullptr ? usual : flag->kind() == Json::Kind::kTrue;
}

absl::Status CheckJsonParameters(const Json& object) {
  const Json* parameters = object.Find("parameters");
  if (parameters == nullptr || !parameters->is_object()) return absl::OkStatus();
  for (const Json& key : *parameters) INFER_RETURN_IF_ERROR(CheckParameter(key.text()));
  return absl::OkStatus();
}

absl::StatusOr<const Json*> MemberOf(const Json& object, std::string_view key, Json::Kind kind) {
  const Json* value = object.Find(key);
  if (value != nullptr && value->kind() == kind) return value;
  return Invalid("expected a ", kind == Json::Kind::kArray ? "list" : "string", " named '", key,
                 "'");
}

class JsonInfer final : public Inference {
 public:
  JsonInfer(const Settings& settings, std::string& body, std::optional<size_t> json_bytes)
      : Inference(settings), body_(body), json_bytes_(json_bytes) {}

  Reply Finish() override { return std::move(reply_); }

 private:
  absl::Status MakeTasks() override {
    if (json_bytes_) {
      if (*json_bytes_ > body_.size())
        return Invalid("Inference-Header-Content-Length is more than the body's length");
      header_ = body_.substr(0, *json_bytes_);
      binary_ = std::string_view(body_).substr(*json_bytes_);
    }
    INFER_ASSIGN_OR_RETURN(const std::vector<Json> values,
                           ParseJson(json_bytes_ ? header_ : body_, settings().max_tensor_bytes));
    const Json& root = values[0];
    INFER_RETURN_IF_ERROR(CheckJsonParameters(root));
    if (const Json* id = root.Find("id"); id != nullptr && id->is_string()) id_ = id->text();
    std::string_view named;
    if (const Json* parameters = root.Find("parameters")) {
      INFER_ASSIGN_OR_RETURN(named, SignatureNameIn(*parameters));
    }
    INFER_ASSIGN_OR_RETURN(Signature * signature, version().Find(named));
    AddTask(*signature, false);
    INFER_ASSIGN_OR_RETURN(const Json* inputs, MemberOf(root, "inputs", Json::Kind::kArray));
    for (const Json& input : *inputs) {
      INFER_ASSIGN_OR_RETURN(const Json* name, MemberOf(input, "name", Json::Kind::kString));
      INFER_RETURN_IF_ERROR(
          SetInput(name->text(), [&](const PortInfo& port) { return ReadInput(input, port); }));
    }
    if (!binary_.empty())
      return Invalid("the body has ", binary_.size(), " bytes after its last tensor");
    return ReadOutputs(root);
  }

  absl::StatusOr<Tensor> ReadInput(const Json& input, const PortInfo& port) {
    INFER_RETURN_IF_ERROR(CheckJsonParameters(input));
    INFER_ASSIGN_OR_RETURN(const Json* datatype, MemberOf(input, "datatype", Json::Kind::kString));
    INFER_ASSIGN_OR_RETURN(const Json* dims, MemberOf(input, "shape", Json::Kind::kArray));
    Shape shape;
    for (const Json& dim : *dims) {
      INFER_ASSIGN_OR_RETURN(const int64_t size, IntegerOfJson(dim));
      shape.push_back(size);
    }
    INFER_ASSIGN_OR_RETURN(Tensor tensor, AllocateInput(port, datatype->text(), shape, room()));
    if (const Json* length = ParameterOf(input, "binary_data_size")) {
      INFER_ASSIGN_OR_RETURN(const int64_t bytes, IntegerOfJson(*length));
      if (bytes < 0 || bytes > std::ssize(binary_))
        return Invalid("its binary_data_size is ", bytes, ", but ", binary_.size(),
                       " bytes are left");
      INFER_RETURN_IF_ERROR(ReadRawElements(binary_.substr(0, bytes), tensor));
      binary_.remove_prefix(bytes);
      return tensor;
    }
    const Json* data = input.Find("data");
    if (data == nullptr) return Invalid("it has no 'data'");
    const bool is_flat = ShapeOfJson(*data).rank() == 1;
    INFER_RETURN_IF_ERROR(ReadJsonElements(
        *data, is_flat ? Shape{static_cast<int64_t>(tensor.size())} : shape, tensor, 0, room()));
    return tensor;
  }

  absl::Status ReadOutputs(const Json& root) {
    const bool usual = FlagOf(root, "binary_data_output", false);
    std::vector<std::string_view> names;
    if (const Json* list = root.Find("outputs");
        list != nullptr && list->kind() != Json::Kind::kNull) {
      INFER_RETURN_IF_ERROR(MemberOf(root, "outputs", Json::Kind::kArray).status());
      for (const Json& output : *list) {
        INFER_RETURN_IF_ERROR(CheckJsonParameters(output));
        INFER_ASSIGN_OR_RETURN(const Json* name, MemberOf(output, "name", Json::Kind::kString));
        names.push_back(name->text());
        is_binary_.push_back(FlagOf(output, "binary_data", usual));
      }
    }
    INFER_ASSIGN_OR_RETURN(chosen_, ChooseOutputs(names));
    is_binary_.resize(chosen_.size(), usual);
    return absl::OkStatus();
  }

  absl::Status Encode(size_t /*task*/, std::span<const TensorView> outputs) override {
    std::string& out = reply_.body;
    out = Cat(R"({"model_name":)", Quoted(version().model), R"(,"model_version":")",
              version().number, "\",");
    if (!id_.empty()) out += Cat(R"("id":)", Quoted(id_), ",");
    out += R"("outputs":)";
    std::string binary;
    size_t position = 0;
    AppendJsonList(out, chosen_, [&](int i) {
      const TensorView& output = outputs[i];
      out += Cat(R"({"name":)", Quoted(model().outputs()[i].name), R"(,"datatype":")",
                 KserveNameOf(output.type), R"(","shape":)");
      AppendJsonList(out, output.shape, [&](int64_t dim) { out += Cat(dim); });
      if (is_binary_[position++]) {
        const size_t start = binary.size();
        AppendRawElements(binary, output);
        out += Cat(R"(,"parameters":{"binary_data_size":)", binary.size() - start, "}}");
      } else {
        out += R"(,"data":)";
        AppendJsonElements(out, output, Shape{static_cast<int64_t>(output.size)});
        out += '}';
      }
    });
    out += '}';
    if (std::ranges::count(is_binary_, true) > 0) {
      reply_.content_type = "application/octet-stream";
      reply_.json_bytes = out.size();
      out += binary;
    }
    return absl::OkStatus();
  }

  std::string& body_;
  const std::optional<size_t> json_bytes_;
  std::string header_;
  std::string_view binary_;  // What is not yet read.
  std::string_view id_;
  std::vector<int> chosen_;
  std::vector<bool> is_binary_;  // By position in the reply.
  Reply reply_;
};

}  // namespace

absl::StatusOr<Request> ReadModelInfer(const Settings& settings, std::string_view message) {
  return ReadRequest<ProtoInfer, inference::ModelInferRequest>(settings, message);
}

std::unique_ptr<Inference> InferFromJson(const Settings& settings, std::string& body,
                                         std::optional<size_t> json_bytes) {
  return std::make_unique<JsonInfer>(settings, body, json_bytes);
}

}  // namespace infer::server
