#include "infer/session.h"

#include <atomic>
#include <mutex>
#include <utility>

#include "base/errors.h"
#include "platform/float_mode.h"
#include "platform/slow_call.h"
#include "runtime/engine.h"
#include "runtime/model_data.h"
#include "runtime/profiler.h"

namespace infer {

// What lasts while Replace changes the engine. The running thread finds a new engine in `next_`,
// and leaves the old one in `retired_` for the next Replace to free.
class Session::Impl {
 public:
  Impl(const Model& model, SessionOptions options)
      : model_(model), options_(std::move(options)), latest_(model) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    Free(next_);
    Free(retired_);
  }

  absl::Status Start() {
    INFER_ASSIGN_OR_RETURN(engine_, Engine::Create(model_, options_, control_, met_));
    return absl::OkStatus();
  }

  absl::Status Replace(const Model& model) {
    const std::scoped_lock lock(replacing_);
    INFER_RETURN_IF_ERROR(CheckSamePorts(latest_.inputs(), model.inputs(), "input"));
    INFER_RETURN_IF_ERROR(CheckSamePorts(latest_.outputs(), model.outputs(), "output"));
    Free(retired_);
    auto parcel = std::make_unique<Parcel>();
    INFER_ASSIGN_OR_RETURN(parcel->engine, Engine::Create(model, options_, control_, met_));
    latest_ = model;
    // It releases the engine to the running thread. What comes back is one that no Run has taken.
    parcel.reset(next_.exchange(parcel.release(), std::memory_order_release));
    return absl::OkStatus();
  }

  absl::Status Run(int64_t repeat) {
    control_.cancelled.store(false, std::memory_order_relaxed);
    if (next_.load(std::memory_order_relaxed) != nullptr) [[unlikely]]
      INFER_RETURN_IF_ERROR(ChangeEngine());
    return engine_->Run(repeat);
  }

  const Model& model() const { return model_; }
  Engine& engine() const { return *engine_; }
  RunControl& control() { return control_; }

 private:
  struct Parcel {
    std::unique_ptr<Engine> engine;
    Parcel* older = nullptr;
  };

  static void Free(std::atomic<Parcel*>& list) {
    std::unique_ptr<Parcel> parcel(list.exchange(nullptr, std::memory_order_acquire));
    while (parcel != nullptr) parcel.reset(parcel->older);
  }

  [[gnu::noinline]] absl::Status ChangeEngine() {
    // Only this thread empties it.
    Parcel* const parcel = next_.exchange(nullptr, std::memory_order_acquire);
    engine_->DropResults();
    absl::Status status = Guarded([&] { return parcel->engine->TakeOver(*engine_); });
    if (status.ok()) {
      std::swap(engine_, parcel->engine);
      model_ = engine_->model();  // The old engine still holds the old one.
    }
    parcel->older = retired_.load(std::memory_order_relaxed);
    while (!retired_.compare_exchange_weak(parcel->older, parcel, std::memory_order_release,
                                           std::memory_order_relaxed)) {
    }
    return status;
  }

  RunControl control_;
  MetShapes met_;
  std::unique_ptr<Engine> engine_;
  std::atomic<Parcel*> next_ = nullptr;
  std::atomic<Parcel*> retired_ = nullptr;
  Model model_;

  const SessionOptions options_;
  std::mutex replacing_;
  Model latest_;  // Under the mutex.
};

absl::StatusOr<Session> Session::Create(const Model& model, const SessionOptions& options) {
  return SlowCall(ModelData::Of(model).limits, [&]() -> absl::StatusOr<Session> {
    auto impl = std::make_unique<Impl>(model, options);
    INFER_RETURN_IF_ERROR(impl->Start());
    return Session(std::move(impl));
  });
}

absl::Status Session::Replace(const Model& model) {
  return SlowCall(ModelData::Of(model).limits, [&] { return impl_->Replace(model); });
}

Session::Session(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

const Model& Session::model() const { return impl_->model(); }
int Session::threads() const { return impl_->engine().machine().workers->threads(); }
Precision Session::precision() const { return impl_->engine().machine().target.precision; }
size_t Session::arena_bytes() const { return impl_->engine().machine().arena.capacity(); }
std::string_view Session::exact_plan_reason() const {
  return impl_->engine().machine().exact_reason;
}

absl::Status Session::FeedRaw(Port input, ElementType type, const void* data, size_t size,
                              const Shape* shape) {
  return Guarded([&] { return impl_->engine().Feed(input, type, data, size, shape); });
}

absl::StatusOr<std::span<std::byte>> Session::InputRaw(Port input, ElementType type,
                                                       const Shape* shape) {
  return Guarded([&] { return impl_->engine().HandOut(input, type, shape); });
}

absl::Status Session::BindRaw(Port port, const Memory& memory, const Shape* shape) {
  return Guarded([&] { return impl_->engine().Bind(port, memory, shape); });
}

absl::Status Session::Unbind(Port port) {
  return Guarded([&] { return impl_->engine().Unbind(port); });
}

absl::Status Session::Run() { return impl_->Run(1); }

absl::Status Session::Run(const RunOptions& options) {
  if (options.repeat < 1) {
    impl_->engine().DropResults();
    return Guarded(
        [&] { return Invalid("RunOptions::repeat is ", options.repeat, "; expected 1 or more"); });
  }
  impl_->control().deadline = options.deadline;
  impl_->control().callers_flag = options.cancelled;
  absl::Status status = impl_->Run(options.repeat);
  impl_->control().callers_flag = nullptr;
  impl_->control().deadline.reset();
  return status;
}

void Session::Cancel() { impl_->control().cancelled.store(true, std::memory_order_relaxed); }

void Session::ResetState() { impl_->engine().ResetState(); }

absl::StatusOr<TensorView> Session::Variable(Port variable) const {
  INFER_ASSIGN_OR_RETURN(const int index, model().VariableIndex(variable));
  return impl_->engine().Variable(index);
}

absl::Status Session::SetVariable(Port variable, const TensorView& value) {
  INFER_ASSIGN_OR_RETURN(const int index, model().VariableIndex(variable));
  return Guarded([&] { return impl_->engine().SetVariable(index, value); });
}

bool Session::TakesStrings(Port input) const {
  const int index = ModelData::Of(model()).inputs.Find(input);
  return index >= 0 && model().inputs()[index].type == ElementType::kString;
}

absl::StatusOr<std::span<const std::byte>> Session::OutputRaw(Port output, ElementType type) const {
  return Guarded([&] { return impl_->engine().OutputBytes(output, type); });
}

absl::StatusOr<TensorView> Session::OutputView(Port output) const {
  return Guarded([&] { return impl_->engine().OutputView(output); });
}

absl::StatusOr<std::span<const int64_t>> Session::OutputShape(Port output) const {
  INFER_ASSIGN_OR_RETURN(const TensorView view, OutputView(output));
  return view.shape;
}

absl::StatusOr<Profile> Session::Profile(int runs) {
  return Guarded([&]() -> absl::StatusOr<infer::Profile> {
    if (runs < 1) return Invalid("a profile needs 1 run or more, not ", runs);
    Profiler profiler;
    impl_->control().observer = &profiler;
    absl::Status status;
    for (int run = 0; run < runs && status.ok(); ++run) status = impl_->Run(1);
    impl_->control().observer = nullptr;
    INFER_RETURN_IF_ERROR(status);
    const ScopedFloatMode float_mode;
    return std::move(profiler).Finish(runs);
  });
}

}  // namespace infer
