#include <algorithm>
#include <chrono>
#include <optional>
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/errors.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/job.h"
#include "cli/progress.h"
#include "infer/system_info.h"
#include "nlohmann/json.hpp"

namespace infer::cli {
namespace {

// Gathers each fact in both of its forms, and prints the one asked for.
struct InfoReport {
  Json json = Json::object();
  std::vector<std::pair<std::string, std::string>> rows;

  void Add(const char* key, Json value, const char* label, const std::string& text) {
    json[key] = std::move(value);
    rows.emplace_back(label, text);
  }
  void Print(bool as_json) const {
    if (as_json) return PrintJson(json);
    for (const auto& [label, text] : rows) PrintRow(label, text);
  }
};

void DescribeSystem(InfoReport& report) {
  const SystemInfo info = GetSystemInfo();
  std::vector<std::string> backends;
  backends.reserve(info.backends.size());
  for (const Backend backend : info.backends) backends.emplace_back(NameOf(backend));
  report.Add("version", info.version, "version", info.version);
  report.Add("cpu_budget", info.cpu_budget, "CPU budget",
             Cat(info.cpu_budget, " (", info.cpu_budget_source, ")"));
  report.json["cpu_budget_source"] = info.cpu_budget_source;
  report.Add("threads", info.threads, "threads", Cat(info.threads));
  report.Add("instruction_set", info.instruction_set, "instruction set", info.instruction_set);
  report.Add("backends", backends, "back ends", absl::StrJoin(backends, ", "));
  report.Add("build_type", info.build_type, "build",
             Cat(info.build_type, info.optimized ? "" : " (not optimised)"));
  report.json["optimized"] = info.optimized;
}

void DescribeMetadata(const Metadata& metadata, InfoReport& report) {
  constexpr size_t kShown = 60;
  report.json["producer"] = metadata.producer;
  report.json["producer_version"] = metadata.producer_version;
  report.json["metadata"] = metadata.properties;
  if (!metadata.producer.empty())
    report.rows.emplace_back("producer", Cat(metadata.producer, " ", metadata.producer_version));
  for (const auto& [key, value] : metadata.properties) {
    const std::string rest =
        value.size() > kShown ? Cat("... (", value.size(), " bytes; --json has all)") : "";
    const bool is_binary = value.find('\0') != std::string::npos;
    report.rows.emplace_back("metadata", is_binary
                                             ? Cat(key, ": ", value.size(), " bytes")
                                             : Cat(key, " = ", value.substr(0, kShown), rest));
  }
}

void DescribeFile(const ModelSummary& summary, InfoReport& report) {
  report.Add("format", summary.format, "format", summary.format);
  DescribeMetadata(summary.metadata, report);
  Json& signatures = report.json["signatures"] = Json::array();
  for (const ModelSummary::Signature& signature : summary.signatures) {
    signatures.push_back(
        {{"name", signature.name}, {"inputs", signature.inputs}, {"outputs", signature.outputs}});
    report.rows.emplace_back("signature",
                             signature.name.empty() ? "as in the file" : signature.name);
    for (const std::string& line : signature.inputs) report.rows.emplace_back("  takes", line);
    for (const std::string& line : signature.outputs) report.rows.emplace_back("  gives", line);
  }
  Json ops = Json::array();
  std::vector<std::string> supported;
  std::vector<std::string> lacking;
  for (const ModelSummary::OpCount& op : summary.ops) {
    ops.push_back({{"name", op.name}, {"count", op.count}, {"supported", op.supported}});
    (op.supported ? supported : lacking).push_back(Cat(op.name, " ", op.count));
  }
  report.Add("ops", ops, "ops", absl::StrJoin(supported, ", "));
  if (!lacking.empty()) report.rows.emplace_back("unsupported ops", absl::StrJoin(lacking, ", "));
}

void DescribePorts(std::span<const PortInfo> ports, const std::string& kind, InfoReport& report) {
  Json& list = report.json[kind + "s"] = Json::array();
  for (const PortInfo& port : ports) {
    list.push_back({{"name", port.name},
                    {"type", NameOf(port.type)},
                    {"shape", port.shape ? Json(*port.shape) : Json()},
                    {"dim_names", port.dim_names},
                    {"labels", port.labels}});
    report.rows.emplace_back(kind, ShowPort(port));
    if (port.quantization) {
      const auto [scale, zero_point] = *port.quantization;
      list.back()["quantization"] = {{"scale", scale}, {"zero_point", zero_point}};
      report.rows.emplace_back("  quantisation",
                               absl::StrFormat("scale %.9g, zero point %d", scale, zero_point));
    }
    if (!port.labels.empty())
      report.rows.emplace_back("  labels", absl::StrJoin(port.labels, ", "));
  }
}

// A session tells only once it has met a size that could be another, and 1 does not count.
void DescribePlans(const Model& model, const std::vector<Tensor>& inputs, SessionOptions options,
                   InfoReport& report) {
  bool fixed = true;
  options.max_shapes.clear();
  options.shapes = {ShapeSet()};
  for (size_t i = 0; i < model.inputs().size(); ++i) {
    const std::optional<Shape>& declared = model.inputs()[i].shape;
    Shape& shape = options.shapes[0].emplace_back(InputShape{i, inputs[i].shape()}).shape;
    fixed &= declared && std::ranges::count(*declared, kUnknownDim) == 0;
    for (int axis = 0; declared && axis < shape.rank(); ++axis) {
      if ((*declared)[axis] == kUnknownDim) shape[axis] = std::max<int64_t>(shape[axis], 2);
    }
  }
  options.realtime = false;
  const absl::StatusOr<Session> session =
      fixed ? absl::StatusOr<Session>() : Session::Create(model, options);
  const std::string reason(session.ok() ? session->exact_plan_reason() : "");
  if (fixed) {
    report.Add("plans", "fixed", "plans", "one, since its shapes are fixed");
  } else if (session.ok() && reason.empty()) {
    report.Add("plans", "open", "plans", "open: a new size takes microseconds");
  } else if (session.ok()) {
    report.Add("plans", "exact", "plans", "one for each set of shapes: " + reason);
    report.json["exact_plan_reason"] = reason;
  }
}

// Only a Run plans what follows a size that depends on the data.
void DescribeSlowSteps(Session& session, const std::vector<Tensor>& inputs, InfoReport& report) {
  absl::Status status;
  for (size_t i = 0; i < inputs.size(); ++i) status.Update(session.Feed(i, inputs[i]));
  if (status.ok())
    status = session.Run({.deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5)});
  const absl::StatusOr<Profile> profile = status.ok() ? session.Profile() : status;
  if (!profile.ok()) {
    report.rows.emplace_back("reference steps", Cat("unknown, since a trial run failed: ",
                                                    std::string(profile.status().message())));
    return;
  }
  const std::vector<std::string> steps = ReferenceSteps(*profile);
  report.Add("reference_steps", steps, "reference steps",
             steps.empty() ? "none" : absl::StrJoin(steps, ", "));
}

absl::Status DescribeSession(const Arguments& arguments, const Model& model, InfoReport& report) {
  const Progress progress("preparing");
  INFER_ASSIGN_OR_RETURN(const std::vector<Tensor> inputs, GatherInputs(arguments, model));
  INFER_ASSIGN_OR_RETURN(SessionOptions options, OptionsFor(arguments, model, inputs));
  INFER_ASSIGN_OR_RETURN(Session session, Session::Create(model, options));
  std::string shapes;
  for (const Tensor& input : inputs) shapes += Cat(shapes.empty() ? " for " : ", ", input.shape());
  report.Add("arena_bytes", session.arena_bytes(), "arena",
             ShowBytes(session.arena_bytes()) + shapes);
  DescribeSlowSteps(session, inputs, report);
  DescribePlans(model, inputs, options, report);
  options.realtime = true;
  const absl::Status realtime = Session::Create(model, options).status();
  const std::string reason(realtime.message());
  report.Add("realtime", realtime.ok(), "realtime", realtime.ok() ? "yes" : "no: " + reason);
  if (!realtime.ok()) report.json["realtime_error"] = reason;
  return absl::OkStatus();
}

absl::Status DescribeModel(const Arguments& arguments, InfoReport& report) {
  INFER_ASSIGN_OR_RETURN(const ModelSummary summary,
                         Model::Summarize(arguments.model, {.signature = arguments.signature}));
  DescribeFile(summary, report);
  const absl::StatusOr<LoadedModel> loaded = LoadModel(arguments);
  if (absl::IsUnimplemented(loaded.status())) {
    const std::string reason(loaded.status().message());
    report.Add("error", reason, "cannot run", reason);
    return absl::OkStatus();
  }
  INFER_RETURN_IF_ERROR(loaded.status());
  const Model& model = loaded->model;
  DescribePorts(model.inputs(), "input", report);
  DescribePorts(model.outputs(), "output", report);
  if (!model.variables().empty()) DescribePorts(model.variables(), "variable", report);
  report.Add("weight_bytes", model.weight_bytes(), "weights", ShowBytes(model.weight_bytes()));
  absl::Status prepared = DescribeSession(arguments, model, report);
  // Made-up shapes need not suit the model, and that is no failure of the caller's.
  if (!absl::IsInvalidArgument(prepared) || !arguments.shapes.empty()) return prepared;
  const std::string reason(prepared.message());
  report.Add("prepare_error", reason, "arena", "needs --shape: " + reason);
  return absl::OkStatus();
}

}  // namespace

absl::Status InfoCommand(const Arguments& arguments) {
  InfoReport report;
  absl::Status status;
  if (arguments.model.empty()) {
    DescribeSystem(report);
  } else {
    status = DescribeModel(arguments, report);
  }
  if (!report.rows.empty()) report.Print(arguments.json);
  return status;
}

}  // namespace infer::cli
