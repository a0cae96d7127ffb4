#include "server/api/tf_examples.h"

#include <algorithm>
#include <vector>

#include "base/elements.h"
#include "base/strings.h"
#include "server/api/tf_predict.h"
#include "server/formats/json.h"
#include "server/formats/json_example.h"
#include "server/formats/json_tensor.h"
#include "tf_serving.pb.h"

namespace infer::server {
namespace {

namespace tfs = tensorflow::serving;

constexpr std::string_view kClassifyMethod = "tensorflow/serving/classify";
constexpr std::string_view kRegressMethod = "tensorflow/serving/regress";

// Gives each task's result as MultiInference has it.
class ExamplesInference : public Inference {
 public:
  using Inference::Inference;
  int64_t examples() const override { return static_cast<int64_t>(examples_.size()); }

 protected:
  absl::StatusOr<std::span<std::string_view>> AllocateExamples(int64_t count) {
    if (count == 0) return Invalid("the request has no examples");
    INFER_ASSIGN_OR_RETURN(examples_, room().Allocate(ElementType::kString, {count}));
    return examples_.mutable_values<std::string_view>();
  }

  // To join two messages merges them, and the example's own features hold.
  absl::StatusOr<std::string_view> WithContext(std::string_view context, std::string_view example) {
    return room().Keep(Cat(context, example));
  }

  absl::Status ReadExamples(const tfs::Input& input) {
    const auto& list =
        input.has_example_list() ? input.example_list() : input.example_list_with_context();
    INFER_ASSIGN_OR_RETURN(const std::span<std::string_view> out,
                           AllocateExamples(list.examples_size()));
    std::ranges::copy(list.examples(), out.begin());
    if (input.has_example_list() || list.context().empty()) return absl::OkStatus();
    for (std::string_view& example : out) {
      INFER_ASSIGN_OR_RETURN(example, WithContext(list.context(), example));
    }
    return absl::OkStatus();
  }

  // After the examples have been read.
  absl::Status Ask(std::string_view method, std::string_view signature_name) {
    if (method != kClassifyMethod && method != kRegressMethod)
      return Unsupported("the method_name '", method, "' is neither ", kClassifyMethod, " nor ",
                         kRegressMethod);
    INFER_ASSIGN_OR_RETURN(Signature * signature, version().Find(signature_name));
    const std::string subject = Cat("signature '", signature->name(), "'");
    if (std::ranges::count(tasks(), signature, &Task::signature) > 0)
      return Invalid(subject, " is asked for twice");
    if (settings().enable_signature_method_name_check && signature->method() != method)
      return Invalid(subject, " has the method_name '", signature->method(), "'; expected ",
                     method);
    AddTask(*signature, true);
    const auto inputs = model().inputs();
    if (inputs.size() != 1 || inputs[0].name != "inputs" || !IsString(inputs[0].type))
      return Invalid(subject,
                     " takes no examples, which needs one input of strings, named 'inputs'");
    const auto has = [&](const char* name) { return model().OutputIndex(name).ok(); };
    tfs::MultiInferenceResponse::Result& result = *response_.add_results();
    Describe(version(), signature->name(), *result.mutable_model_spec());
    if (method == kRegressMethod) {
      if (!has("outputs"))
        return Invalid(subject, " is no regression: it has no output named 'outputs'");
      result.mutable_regression_result();
    } else {
      if (!has("classes") && !has("scores"))
        return Invalid(subject,
                       " is no classification: it has no output named 'classes' or 'scores'");
      result.mutable_classification_result();
    }
    return SetInput("inputs", [&](const PortInfo&) { return examples_; });
  }

  const tfs::MultiInferenceResponse& response() const { return response_; }

 private:
  static constexpr int64_t kBytesPerResult = 64;

  absl::Status Encode(size_t task, std::span<const TensorView> outputs) override {
    const auto output = [&](const char* name) {
      const absl::StatusOr<int> index = tasks()[task].signature->model().OutputIndex(name);
      return index.ok() ? &outputs[*index] : nullptr;
    };
    tfs::MultiInferenceResponse::Result& result =
        *response_.mutable_results(static_cast<int>(task));
    return result.has_regression_result()
               ? EncodeValues(*output("outputs"), *result.mutable_regression_result())
               : EncodeClasses(output("classes"), output("scores"),
                               *result.mutable_classification_result());
  }

  absl::Status CheckOutput(const char* name, const TensorView& output, ElementType type,
                           const Shape& shape) {
    if (output.type == type && std::ranges::equal(output.shape, shape))
      return room().Charge(static_cast<int64_t>(output.size), kBytesPerResult);
    return Invalid("the output '", name, "' is ", output.type, Shape(output.shape), "; expected ",
                   type, shape);
  }

  absl::Status EncodeValues(const TensorView& values, tfs::RegressionResult& result) {
    INFER_RETURN_IF_ERROR(
        CheckOutput("outputs", values, ElementType::kF32,
                    values.shape.size() == 1 ? Shape{examples()} : Shape{examples(), 1}));
    for (const float value : std::span(static_cast<const float*>(values.data), values.size))
      result.add_regressions()->set_value(value);
    return absl::OkStatus();
  }

  // One of the two may be null.
  absl::Status EncodeClasses(const TensorView* classes, const TensorView* scores,
                             tfs::ClassificationResult& result) {
    const std::span<const int64_t> given = (scores != nullptr ? scores : classes)->shape;
    const Shape shape = {examples(), given.size() < 2 ? 1 : given[1]};
    if (classes != nullptr)
      INFER_RETURN_IF_ERROR(CheckOutput("classes", *classes, ElementType::kString, shape));
    if (scores != nullptr)
      INFER_RETURN_IF_ERROR(CheckOutput("scores", *scores, ElementType::kF32, shape));
    for (int64_t example = 0; example < shape[0]; ++example) {
      auto& list = *result.add_classifications();
      for (int64_t i = example * shape[1]; i < (example + 1) * shape[1]; ++i) {
        tfs::ClassificationResult::Class& entry = *list.add_classes();
        if (classes != nullptr)
          entry.mutable_label()->assign(StringsAt(classes->data, classes->size)[i]);
        if (scores != nullptr) entry.set_score(static_cast<const float*>(scores->data)[i]);
      }
    }
    return absl::OkStatus();
  }

  Tensor examples_;
  tfs::MultiInferenceResponse response_;
};

template <typename Response>
class ProtoExamples final : public ExamplesInference {
 public:
  ProtoExamples(const Settings& settings, Parsed<tfs::ExamplesRequest> request)
      : ExamplesInference(settings), request_(std::move(request)) {}

  static absl::StatusOr<VersionChoice> ChoiceIn(const tfs::ExamplesRequest& request) {
    return VersionChoice::Of(request.model_spec());
  }

  Reply Finish() override {
    const tfs::MultiInferenceResponse::Result& result = response().results(0);
    Response reply;
    *reply.mutable_model_spec() = result.model_spec();
    if constexpr (kClassifies) {
      *reply.mutable_result() = result.classification_result();
    } else {
      *reply.mutable_result() = result.regression_result();
    }
    return {reply.SerializeAsString()};
  }

 private:
  static constexpr bool kClassifies = std::same_as<Response, tfs::ClassificationResponse>;

  absl::Status MakeTasks() override {
    INFER_RETURN_IF_ERROR(ReadExamples(request_->input()));
    return Ask(kClassifies ? kClassifyMethod : kRegressMethod,
               request_->model_spec().signature_name());
  }

  const Parsed<tfs::ExamplesRequest> request_;
};

class MultiInference final : public ExamplesInference {
 public:
  MultiInference(const Settings& settings, Parsed<tfs::MultiInferenceRequest> request)
      : ExamplesInference(settings), request_(std::move(request)) {}

  static absl::StatusOr<VersionChoice> ChoiceIn(const tfs::MultiInferenceRequest& request) {
    if (request.tasks().empty()) return Invalid("the request has no tasks");
    const VersionChoice first = VersionChoice::Of(request.tasks(0).model_spec());
    for (const auto& task : request.tasks()) {
      const VersionChoice choice = VersionChoice::Of(task.model_spec());
      const bool follows = (!choice.number && !choice.label) ||
                           (choice.number == first.number && choice.label == first.label);
      if (choice.model != first.model || !follows)
        return Invalid("the tasks name different models or versions");
    }
    return first;
  }

  Reply Finish() override { return {response().SerializeAsString()}; }

 private:
  absl::Status MakeTasks() override {
    INFER_RETURN_IF_ERROR(ReadExamples(request_->input()));
    for (const auto& task : request_->tasks())
      INFER_RETURN_IF_ERROR(Ask(task.method_name(), task.model_spec().signature_name()));
    return absl::OkStatus();
  }

  const Parsed<tfs::MultiInferenceRequest> request_;
};

class JsonExamples final : public ExamplesInference {
 public:
  JsonExamples(const Settings& settings, std::string_view method, std::string& body)
      : ExamplesInference(settings), method_(method), body_(body) {}

  Reply Finish() override {
    const tfs::MultiInferenceResponse::Result& result = response().results(0);
    std::string out = R"({"results":)";
    if (result.has_regression_result()) {
      AppendJsonList(out, result.regression_result().regressions(),
                     [&](const auto& regression) { AppendJsonReal(out, regression.value()); });
    } else {
      AppendJsonList(out, result.classification_result().classifications(), [&](const auto& list) {
        AppendJsonList(out, list.classes(), [&](const auto& entry) {
          out += '[';
          AppendJsonBytes(out, entry.label());
          out += ',';
          AppendJsonReal(out, entry.score());
          out += ']';
        });
      });
    }
    return {std::move(out) + '}'};
  }

 private:
  absl::Status MakeTasks() override {
    INFER_ASSIGN_OR_RETURN(const std::vector<Json> values,
                           ParseJson(body_, settings().max_tensor_bytes));
    const Json* list = values[0].Find("examples");
    if (list == nullptr || !list->is_array()) return Invalid("expected a list named 'examples'");
    std::string context;
    if (const Json* shared = values[0].Find("context")) {
      INFER_ASSIGN_OR_RETURN(context, ExampleOfJson(*shared, room()));
    }
    INFER_ASSIGN_OR_RETURN(const std::span<std::string_view> out, AllocateExamples(list->size()));
    auto next = out.begin();
    for (const Json& object : *list) {
      INFER_ASSIGN_OR_RETURN(const std::string example, ExampleOfJson(object, room()));
      INFER_ASSIGN_OR_RETURN(*next++, WithContext(context, example));
    }
    INFER_ASSIGN_OR_RETURN(const std::string_view name, SignatureNameIn(values[0]));
    return Ask(method_, name);
  }

  const std::string_view method_;
  std::string& body_;
};

}  // namespace

absl::StatusOr<Request> ReadClassify(const Settings& settings, std::string_view message) {
  return ReadRequest<ProtoExamples<tfs::ClassificationResponse>, tfs::ExamplesRequest>(settings,
                                                                                       message);
}

absl::StatusOr<Request> ReadRegress(const Settings& settings, std::string_view message) {
  return ReadRequest<ProtoExamples<tfs::RegressionResponse>, tfs::ExamplesRequest>(settings,
                                                                                   message);
}

absl::StatusOr<Request> ReadMultiInference(const Settings& settings, std::string_view message) {
  return ReadRequest<MultiInference, tfs::MultiInferenceRequest>(settings, message);
}

std::unique_ptr<Inference> ClassifyFromJson(const Settings& settings, std::string& body) {
  return std::make_unique<JsonExamples>(settings, kClassifyMethod, body);
}

std::unique_ptr<Inference> RegressFromJson(const Settings& settings, std::string& body) {
  return std::make_unique<JsonExamples>(settings, kRegressMethod, body);
}

}  // namespace infer::server
