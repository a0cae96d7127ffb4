// What libinfer.onnxruntime.InferenceSession is built on: a `run` with ONNX Runtime's arguments,
// which many threads may call at once.

#include <nanobind/stl/vector.h>

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "infer/session.h"
#include "python/native/inputs.h"
#include "python/native/interrupts.h"

namespace infer::python {
namespace {

struct StopFlag {
  std::atomic<bool> is_set = false;
};

using Positions = absl::InlinedVector<int, 8>;

// Each run takes a session that is idle, or makes one. The GIL guards the list.
class ConcurrentSession {
 public:
  // `names` has the position of each input and output that needs no conversion, by its name.
  ConcurrentSession(const Model& model, SessionOptions options, nb::dict inputs, nb::dict outputs)
      : model_(model),
        options_(std::move(options)),
        inputs_(std::move(inputs)),
        outputs_(std::move(outputs)) {
    idle_.push_back(MakeSession());
  }
  ConcurrentSession(const ConcurrentSession&) = delete;
  ConcurrentSession& operator=(const ConcurrentSession&) = delete;

  // The usual call stays here. Any other, and any that fails, goes to the subclass's
  // `_run_unusual`.
  static nb::object Run(nb::pointer_and_handle<ConcurrentSession> self, nb::handle names,
                        nb::handle feed, nb::handle options) {
    Feeds feeds;
    Positions outputs;
    if (options.is_none() && self.p->ReadUsualCall(names, feed, feeds, outputs)) {
      absl::StatusOr<nb::list> results = self.p->Compute(feeds, outputs, nullptr);
      if (results.ok()) return *std::move(results);
      if (PyErr_CheckSignals() < 0) throw nb::python_error();
    }
    return self.h.attr("_run_unusual")(names, feed, options);
  }

  nb::list RunPorts(nb::handle inputs, const std::vector<int>& outputs, const StopFlag* stop) {
    absl::StatusOr<nb::list> results =
        Compute(Gather(model_, inputs), {outputs.begin(), outputs.end()}, stop);
    CheckInterrupted(results.status());
    return *std::move(results);
  }

 private:
  std::unique_ptr<Session> MakeSession() {
    SessionOptions options = options_;
    options.seed += sessions_made_++;
    const WithoutGil release;
    return std::make_unique<Session>(Check(Session::Create(model_, options)));
  }

  static int PositionOf(const nb::dict& positions, nb::handle name) {
    PyObject* const found =
        PyUnicode_CheckExact(name.ptr()) ? PyDict_GetItem(positions.ptr(), name.ptr()) : nullptr;
    return found != nullptr ? static_cast<int>(PyLong_AsLong(found)) : -1;
  }

  bool ReadUsualCall(nb::handle names, nb::handle feed, Feeds& feeds, Positions& outputs) const {
    if (!PyDict_CheckExact(feed.ptr())) return false;
    for (const auto [name, value] : nb::borrow<nb::dict>(feed)) {
      const int input = PositionOf(inputs_, name);
      if (input < 0) return false;
      feeds.push_back({input, Array::IfReady(value, model_.inputs()[input].type)});
      if (!feeds.back().array) return false;
    }
    if (names.is_none() && outputs_.size() == model_.outputs().size()) {
      for (int i = 0; i < std::ssize(model_.outputs()); ++i) outputs.push_back(i);
    } else if (PyList_CheckExact(names.ptr())) {
      for (const nb::handle name : nb::borrow<nb::list>(names)) {
        if (outputs.emplace_back(PositionOf(outputs_, name)) < 0) return false;
      }
    }
    return !outputs.empty() && feeds.size() == model_.inputs().size();
  }

  absl::StatusOr<nb::list> Compute(const Feeds& feeds, const Positions& outputs,
                                   const StopFlag* stop) {
    std::unique_ptr<Session> session;
    if (idle_.empty()) {
      session = MakeSession();
    } else {
      session = std::move(idle_.back());
      idle_.pop_back();
    }
    absl::Status status;
    {
      CancelOnInterrupt interrupt;
      interrupt.Watch(*session);
      const WithoutGil release;
      for (const Fed& fed : feeds) status.Update(FeedOne(*session, fed));
      if (status.ok())
        status = session->Run({.cancelled = stop != nullptr ? &stop->is_set : nullptr});
    }
    nb::list results;
    for (size_t i = 0; status.ok() && i < outputs.size(); ++i) {
      const TensorView view = Check(session->OutputView(outputs[i]));
      const nb::object copy = QuickCopy(view);
      results.append(copy.is_valid() ? copy : ToNumpy(CopyWithoutGil(view)));
    }
    idle_.push_back(std::move(session));
    if (!status.ok()) return status;
    return results;
  }

  static Tensor CopyWithoutGil(const TensorView& view) {
    const WithoutGil release;
    return Check(Tensor::Copy(view));
  }

  Model model_;
  SessionOptions options_;
  nb::dict inputs_;
  nb::dict outputs_;
  std::vector<std::unique_ptr<Session>> idle_;
  uint64_t sessions_made_ = 0;
};

}  // namespace

void DefineConcurrentSession(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<StopFlag>(module, "StopFlag")
      .def(nb::init())
      .def_prop_rw(
          "is_set", [](const StopFlag& flag) { return flag.is_set.load(); },
          [](StopFlag& flag, bool is_set) { flag.is_set = is_set; });
  nb::class_<ConcurrentSession>(module, "ConcurrentSession")
      .def(nb::init<const Model&, SessionOptions, nb::dict, nb::dict>())
      .def("run", &ConcurrentSession::Run, "output_names"_a.none(), "input_feed"_a.none(),
           "run_options"_a = nb::none(),
           "Computes the outputs that are named, or with None all of them.")
      .def("_run_ports", &ConcurrentSession::RunPorts, "inputs"_a, "outputs"_a, "stop"_a.none());
}

}  // namespace infer::python
