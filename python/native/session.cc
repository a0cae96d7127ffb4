#include "infer/session.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <limits>
#include <mutex>

#include "base/timeout.h"
#include "python/native/inputs.h"
#include "python/native/interrupts.h"
#include "python/native/turns.h"

namespace infer::python {
namespace {

using ShapeEntry = std::pair<nb::handle, std::vector<int64_t>>;

void MakeSessionOptions(SessionOptions* options, int threads,
                        const std::vector<std::vector<ShapeEntry>>& shapes,
                        const std::vector<std::pair<nb::handle, nb::handle>>& carry, bool realtime,
                        int backend, int precision, bool reorder_arithmetic, bool tune,
                        const nb::bytes& tuning_cache, const std::vector<ShapeEntry>& max_shapes,
                        uint64_t seed) {
  SessionOptions made;
  made.threads = threads;
  for (const std::vector<ShapeEntry>& entries : shapes) {
    ShapeSet& set = made.shapes.emplace_back();
    for (const auto& [input, dims] : entries) set.push_back({PortOf(input), dims});
  }
  for (const auto& [output, input] : carry) made.carry.push_back({PortOf(output), PortOf(input)});
  made.realtime = realtime;
  made.backend = static_cast<Backend>(backend);
  made.precision = static_cast<Precision>(precision);
  made.reorder_arithmetic = reorder_arithmetic;
  made.tune = tune;
  made.tuning_cache = tuning_cache.c_str();
  for (const auto& [input, dims] : max_shapes) made.max_shapes.push_back({PortOf(input), dims});
  made.seed = seed;
  new (options) SessionOptions(std::move(made));
}

// A Session that any thread may call. Python never sees the session's own memory, which a later
// call could move: results are copies, and a view is an array that the session borrows and holds.
class SharedSession {
 public:
  SharedSession(const Model& model, const SessionOptions& options)
      : session_(Create(model, options)),
        ports_(model),
        inputs_(model.inputs().begin(), model.inputs().end()),
        bound_(inputs_.size() + model.outputs().size()) {
    for (const PortInfo& output : model.outputs()) {
      output_names_.push_back(Text(output.name));
      output_types_.push_back(output.type);
    }
  }

  nb::dict Run(nb::handle inputs, int64_t repeat, std::optional<double> timeout) {
    const RunOptions options =
        Check(RunOptionsFor(repeat, timeout.value_or(std::numeric_limits<double>::infinity())));
    Feeds feeds = Gather(Model(ports_), inputs);
    absl::InlinedVector<Result, 4> results(output_names_.size());
    std::unique_lock lock(turns_, std::defer_lock);
    absl::Status status;
    {
      CancelOnInterrupt interrupt;
      const WithoutGil release;
      lock.lock();
      interrupt.Watch(session_);
      Feed(feeds);
      status = session_.Run(options);
    }
    for (size_t i = 0; status.ok() && i < results.size(); ++i) Take(i, results[i]);
    lock.unlock();
    CheckInterrupted(status);
    nb::dict outputs;
    for (size_t i = 0; i < results.size(); ++i) outputs[output_names_[i]] = Hand(results[i]);
    return outputs;
  }

  void FeedOnly(nb::handle inputs) {
    Feeds feeds = Gather(Model(ports_), inputs);
    turns_.Take([&] { Feed(feeds); });
  }

  int InputIndex(nb::handle input) const { return Check(ports_.InputIndex(PortOf(input))); }
  int OutputIndex(nb::handle output) const { return Check(ports_.OutputIndex(PortOf(output))); }

  // Zeros whose memory cannot be resized or freed from Python.
  nb::object Zeros(size_t input, const std::vector<int64_t>& shape) const {
    Tensor tensor = Check(Tensor::Allocate(inputs_[input].type, shape));
    std::memset(tensor.mutable_data(), 0, tensor.bytes());
    return ToNumpy(tensor);
  }

  // `port` counts on from the inputs through the outputs. The caller has checked the array.
  void Bind(size_t port, nb::handle memory) {
    const bool is_input = port < inputs_.size();
    Array array = Array::Of(memory, TypeAt(port));
    const TensorView view = array.view();
    turns_.Take([&] {
      Check(session_.BindRaw(port, {view.type, view.data, view.size, !is_input},
                             is_input ? &array.shape() : nullptr));
      std::swap(bound_[port], array);
    });
  }

  void Unbind(size_t port) {
    Array released;
    turns_.Take([&] {
      Check(session_.Unbind(port));
      std::swap(bound_[port], released);
    });
  }

  void Replace(const Model& model) {
    {
      const WithoutGil release;
      Check(session_.Replace(model));
    }
    ports_ = model;
  }

  void Cancel() { session_.Cancel(); }
  void ResetState() {
    turns_.Take([&] { session_.ResetState(); });
  }
  nb::dict Variables() {
    std::vector<std::pair<std::string, Tensor>> copies;
    turns_.Take([&] {
      for (const PortInfo& variable : session_.model().variables())
        copies.emplace_back(variable.name,
                            Check(Tensor::Copy(Check(session_.Variable(copies.size())))));
    });
    nb::dict values;
    for (const auto& [name, value] : copies) values[Text(name)] = ToNumpy(value);
    return values;
  }

  void SetVariable(nb::handle key, nb::handle value) {
    const Model model = ports_;
    const Port port = PortOf(key);
    const Array array = Array::For(model.variables()[Check(model.VariableIndex(port))], value);
    turns_.Take([&] { Check(session_.SetVariable(port, array.view())); });
  }

  int threads() {
    return turns_.Take([&] { return session_.threads(); });
  }
  size_t arena_bytes() {
    return turns_.Take([&] { return session_.arena_bytes(); });
  }
  nb::str precision() {
    return Text(NameOf(turns_.Take([&] { return session_.precision(); })));
  }

  nb::tuple TakeProfile(int runs) {
    const Profile profile = turns_.Take([&] { return Check(session_.Profile(runs)); });
    nb::list steps;
    for (const StepProfile& step : profile.steps) {
      nb::list nodes;
      for (const std::string& node : step.nodes) nodes.append(Text(node));
      steps.append(nb::make_tuple(nb::tuple(nodes), Text(step.kernel), Text(NameOf(step.backend)),
                                  step.calls, step.seconds, step.share, step.gflops_per_second));
    }
    return nb::make_tuple(steps, Text(ToTraceJson(profile)));
  }

 private:
  // It has an array, or a copy, or the array that the output is bound to and its shape.
  struct Result {
    nb::object array;
    Tensor copy;
    Array bound;
    Shape shape;
  };

  static Session Create(const Model& model, const SessionOptions& options) {
    const WithoutGil release;
    return Check(Session::Create(model, options));
  }

  ElementType TypeAt(size_t port) const {
    return port < inputs_.size() ? inputs_[port].type : output_types_[port - inputs_.size()];
  }

  // The arrays that inputs were bound to join the feeds, to be dropped under the GIL.
  void Feed(Feeds& feeds) {
    for (size_t i = 0, count = feeds.size(); i < count; ++i) {
      Check(FeedOne(session_, feeds[i]));
      if (Array& bound = bound_[feeds[i].input]) feeds.push_back({-1, std::move(bound)});
    }
  }

  // Under both the lock and the GIL.
  void Take(size_t output, Result& result) {
    const TensorView view = Check(session_.OutputView(output));
    if (const Array& bound = bound_[inputs_.size() + output]) {
      result.bound = bound;
      result.shape = view.shape;
      return;
    }
    result.array = QuickCopy(view);
    if (result.array.is_valid()) return;
    const WithoutGil release;
    result.copy = Check(Tensor::Copy(view));
  }

  static nb::object Hand(const Result& result) {
    if (result.array.is_valid()) return result.array;
    if (result.copy) return ToNumpy(result.copy);
    const TensorView memory = result.bound.view();
    return ToNumpy({memory.type, result.shape, memory.data}, result.bound.owner());
  }

  Session session_;
  Model ports_;  // Under the GIL, since a Run may change the session's own.
  std::vector<PortInfo> inputs_;
  std::vector<ElementType> output_types_;
  std::vector<nb::str> output_names_;
  Turns turns_;
  std::vector<Array> bound_;  // By port.
};

}  // namespace

void DefineSession(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<SessionOptions>(module, "SessionOptions").def("__init__", MakeSessionOptions);
  nb::class_<SharedSession>(module, "Session")
      .def(nb::init<const Model&, const SessionOptions&>())
      .def("run", &SharedSession::Run, "inputs"_a = nb::none(), nb::kw_only(), "repeat"_a = 1,
           "timeout"_a = nb::none(),
           "Feeds `inputs`, a mapping or the first input alone, runs, and returns every output.")
      .def("feed", &SharedSession::FeedOnly, "inputs"_a, "Copies inputs in, for every later run.")
      .def("cancel", &SharedSession::Cancel, "Stops the run in progress on another thread.")
      .def("reset_state", &SharedSession::ResetState,
           "Zeroes all carried state, and restores the variables.")
      .def("variables", &SharedSession::Variables, "Copies of the variables that runs change.")
      .def("set_variable", &SharedSession::SetVariable, "variable"_a, "value"_a,
           "Copies a value over a variable's.")
      .def_prop_ro("threads", &SharedSession::threads)
      .def_prop_ro("precision", &SharedSession::precision)
      .def_prop_ro("arena_bytes", &SharedSession::arena_bytes)
      .def("_replace", &SharedSession::Replace)
      .def("_input_index", &SharedSession::InputIndex)
      .def("_output_index", &SharedSession::OutputIndex)
      .def("_zeros", &SharedSession::Zeros)
      .def("_bind", &SharedSession::Bind, "port"_a, "array"_a)
      .def("_unbind", &SharedSession::Unbind)
      .def("_profile", &SharedSession::TakeProfile);
}

}  // namespace infer::python
