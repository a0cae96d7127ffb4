#include "cli/job.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <random>

#include "absl/strings/str_join.h"
#include "base/elements.h"
#include "base/errors.h"
#include "base/whole_file.h"
#include "cli/convert.h"
#include "cli/destinations.h"
#include "cli/npy.h"
#include "cli/progress.h"
#include "cli/stopwatch.h"

namespace infer::cli {
namespace {

std::string ListOf(std::span<const PortInfo> ports) { return absl::StrJoin(NamesOf(ports), ", "); }

size_t PositionOf(std::span<const PortInfo> ports, const std::string& name) {
  return std::ranges::find(ports, name, &PortInfo::name) - ports.begin();
}

bool HasAll(std::span<const PortInfo> ports, const std::vector<std::string>& names) {
  return std::ranges::all_of(
      names, [&](const std::string& name) { return PositionOf(ports, name) < ports.size(); });
}

// The files', then the shapes'.
std::vector<std::string> InputNames(const Arguments& arguments) {
  std::vector<std::string> names = NamesOf(arguments.inputs);
  for (const NamedShape& shape : arguments.shapes) names.push_back(shape.name);
  return names;
}

absl::StatusOr<LoadedModel> TimedLoad(const Arguments& arguments, const LoadOptions& options) {
  const Stopwatch watch;
  INFER_ASSIGN_OR_RETURN(const Model model, Model::Load(arguments.model, options));
  const double seconds = watch.seconds();
  INFER_RETURN_IF_ERROR(CheckDestinations(arguments, model.files()));
  return LoadedModel{model, seconds};
}

absl::StatusOr<Tensor> ReadConstant(const std::string& value) {
  return value == "true" || value == "false" ? Tensor::Scalar(value == "true") : ReadNpy(value);
}

using NamedDims = std::map<std::string, int64_t>;

absl::StatusOr<Shape> DefaultShape(const PortInfo& port, const NamedDims& known) {
  if (!port.shape) {
    return Invalid("the model leaves the rank of input '", port.name, "' open; give --shape ",
                   port.name, "=1x...");
  }
  Shape shape = *port.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != kUnknownDim) continue;
    const auto found =
        axis < port.dim_names.size() ? known.find(port.dim_names[axis]) : known.end();
    shape[axis] = found != known.end() ? found->second : 1;
  }
  return shape;
}

// Reals are seeded noise, since zeros can take short cuts. 1 is valid as a mask, an index, a length
// and a divisor.
absl::StatusOr<Tensor> MakeUp(ElementType type, const Shape& shape) {
  INFER_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(type, shape));
  std::minstd_rand engine(1);
  std::uniform_real_distribution<float> noise(-1, 1);
  for (int64_t i = 0; i < static_cast<int64_t>(tensor.size()); ++i) {
    StoreReal(type, tensor.mutable_data(), i, IsFloat(type) ? noise(engine) : 1);
  }
  return tensor;
}

absl::StatusOr<ShapeSet> MaxShapes(const Arguments& arguments, const Model& model) {
  INFER_ASSIGN_OR_RETURN(const std::vector<size_t> places,
                         Place(NamesOf(arguments.max_shapes), model.inputs(), "input"));
  ShapeSet bounds;
  for (size_t i = 0; i < places.size(); ++i)
    bounds.push_back({places[i], arguments.max_shapes[i].shape});
  return bounds;
}

}  // namespace

absl::StatusOr<LoadedModel> LoadModel(const Arguments& arguments) {
  const Progress progress("loading");
  LoadOptions options{.signature = arguments.signature};
  for (const NamedFile& constant : arguments.constants) {
    INFER_ASSIGN_OR_RETURN(options.constants[constant.name], ReadConstant(constant.path));
  }
  // The whole model comes first: a cut can drop inputs, and so shift those that go by position.
  absl::StatusOr<LoadedModel> whole = TimedLoad(arguments, options);
  options.inputs = InputNames(arguments);
  options.outputs = NamesOf(arguments.outputs);
  std::erase(options.inputs, "");
  const bool by_position = std::erase(options.outputs, "") > 0;
  if (whole.ok() ? HasAll(whole->model.inputs(), options.inputs) &&
                       HasAll(whole->model.outputs(), options.outputs)
                 : options.inputs.empty() && options.outputs.empty()) {
    return whole;
  }
  if (by_position) options.outputs.clear();
  absl::StatusOr<LoadedModel> cut = TimedLoad(arguments, options);
  if (cut.ok() || !whole.ok()) return cut;
  return MakeError(cut.status().code(), {std::string(cut.status().message()),
                                         "; its own inputs: ", ListOf(whole->model.inputs()),
                                         "; its own outputs: ", ListOf(whole->model.outputs())});
}

absl::StatusOr<std::vector<size_t>> Place(const std::vector<std::string>& names,
                                          std::span<const PortInfo> ports, std::string_view kind) {
  std::vector<size_t> places(names.size());
  std::vector<bool> taken(ports.size());
  for (const bool by_name : {true, false}) {
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i].empty() == by_name) continue;
      places[i] = by_name ? PositionOf(ports, names[i])
                          : std::find(taken.begin(), taken.end(), false) - taken.begin();
      if (places[i] == ports.size()) {
        return Invalid(by_name ? Cat("no ", kind, " is named '", names[i], "'")
                               : Cat(names.size(), " ", kind, "s were given"),
                       "; the model has ", ports.size(), ": ", ListOf(ports));
      }
      if (taken[places[i]]) return Invalid(kind, " '", names[i], "' was given twice");
      taken[places[i]] = true;
    }
  }
  return places;
}

absl::StatusOr<Tensor> ReadInput(const std::string& path, const PortInfo& port) {
  INFER_ASSIGN_OR_RETURN(const std::string bytes, ReadWholeFile(path));
  if (IsString(port.type) && !IsNpy(bytes)) {
    return Tensor::Copy(std::array{std::string_view(bytes)},
                        Shape::Filled(port.shape ? port.shape->size() : 0, 1));
  }
  const absl::StatusOr<Tensor> stored = ParseNpy(bytes);
  if (!stored.ok()) return Annotate(stored.status(), path);
  absl::StatusOr<Tensor> tensor = Convert(*stored, port.type);
  return tensor.ok() ? tensor
                     : Annotate(tensor.status(), Cat(path, ", for input '", port.name, "'"));
}

absl::StatusOr<std::vector<Tensor>> GatherInputs(const Arguments& arguments, const Model& model) {
  const std::span<const PortInfo> ports = model.inputs();
  INFER_ASSIGN_OR_RETURN(const std::vector<size_t> places,
                         Place(InputNames(arguments), ports, "input"));
  std::vector<Tensor> tensors(ports.size());
  NamedDims known;
  const size_t files = arguments.inputs.size();
  for (size_t i = 0; i < places.size(); ++i) {
    const PortInfo& port = ports[places[i]];
    Tensor& tensor = tensors[places[i]];
    INFER_ASSIGN_OR_RETURN(tensor, i < files
                                       ? ReadInput(arguments.inputs[i].path, port)
                                       : MakeUp(port.type, arguments.shapes[i - files].shape));
    for (size_t axis = 0; axis < std::min(port.dim_names.size(), tensor.shape().size()); ++axis) {
      known[port.dim_names[axis]] = tensor.shape()[axis];
    }
  }
  INFER_ASSIGN_OR_RETURN(const ShapeSet bounds, MaxShapes(arguments, model));
  for (const auto& [input, shape] : bounds) {
    const auto place = static_cast<size_t>(Port(input).index());
    if (tensors[place] || arguments.command == Command::kRun) continue;
    Shape made_up = shape;
    for (size_t axis = 0; axis < std::min(ports[place].dim_names.size(), shape.size()); ++axis) {
      const std::string& name = ports[place].dim_names[axis];
      if (!name.empty()) made_up[axis] = known.try_emplace(name, shape[axis]).first->second;
    }
    INFER_ASSIGN_OR_RETURN(tensors[place], MakeUp(ports[place].type, made_up));
  }
  known.erase("");
  for (size_t i = 0; i < ports.size(); ++i) {
    if (tensors[i]) continue;
    if (arguments.command == Command::kRun) {
      return Invalid("input '", ports[i].name, "' is missing; give --input ", ports[i].name,
                     "=FILE.npy");
    }
    INFER_ASSIGN_OR_RETURN(const Shape shape, DefaultShape(ports[i], known));
    INFER_ASSIGN_OR_RETURN(tensors[i], MakeUp(ports[i].type, shape));
  }
  return tensors;
}

absl::StatusOr<SessionOptions> OptionsFor(const Arguments& arguments, const Model& model,
                                          const std::vector<Tensor>& inputs) {
  SessionOptions options = arguments.session;
  INFER_ASSIGN_OR_RETURN(options.max_shapes, MaxShapes(arguments, model));
  ShapeSet& shapes = options.shapes.emplace_back();
  for (int64_t i = 0; i < std::ssize(inputs); ++i) {
    const auto is_this = [&](const InputShape& bound) { return Port(bound.input).index() == i; };
    if (std::ranges::none_of(options.max_shapes, is_this)) shapes.push_back({i, inputs[i].shape()});
  }
  return options;
}

absl::StatusOr<Job> StartJob(const Arguments& arguments) {
  INFER_ASSIGN_OR_RETURN(const LoadedModel loaded, LoadModel(arguments));
  INFER_ASSIGN_OR_RETURN(const std::vector<Tensor> inputs, GatherInputs(arguments, loaded.model));
  const Progress progress(arguments.session.tune ? "tuning" : "preparing and running");
  INFER_ASSIGN_OR_RETURN(const SessionOptions options, OptionsFor(arguments, loaded.model, inputs));
  const Stopwatch prepare;
  INFER_ASSIGN_OR_RETURN(Session session, Session::Create(loaded.model, options));
  Job job{std::move(session), {}, loaded.seconds, prepare.seconds()};
  for (size_t i = 0; i < inputs.size(); ++i) {
    INFER_RETURN_IF_ERROR(job.session.Feed(i, inputs[i]));
    job.input_shapes.push_back(inputs[i].shape());
  }
  const Stopwatch first_run;
  INFER_RETURN_IF_ERROR(job.session.Run(arguments.repeat));
  job.first_run_seconds = first_run.seconds();
  return job;
}

}  // namespace infer::cli
