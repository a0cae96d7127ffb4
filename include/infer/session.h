#ifndef INFER_SESSION_H_
#define INFER_SESSION_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "infer/element_type.h"
#include "infer/export.h"
#include "infer/model.h"
#include "infer/port.h"
#include "infer/profile.h"
#include "infer/session_options.h"
#include "infer/shape.h"
#include "infer/tensor.h"

namespace infer {

struct RunOptions {
  // Runs this many times, passing carried state along. If one fails, the state is as that one found
  // it.
  int64_t repeat = 1;
  // Past this time Run stops, as if cancelled, and returns kDeadlineExceeded.
  std::optional<std::chrono::steady_clock::time_point> deadline;
  // Once any thread has set this flag, Run stops as after Cancel. It may be set before Run begins.
  const std::atomic<bool>* cancelled = nullptr;
};

// Memory that outlives the call it is passed to: a named container, or a span.
template <typename R>
concept BorrowedRange =
    ElementRange<R> &&
    (std::is_lvalue_reference_v<R> || std::ranges::enable_borrowed_range<std::remove_cvref_t<R>> ||
     std::same_as<std::remove_cvref_t<R>, absl::Span<RangeElement<R>>>);

// Runs a model. It owns the input, output and scratch buffers, and keeps its model alive.
//
// One thread at a time may use a session, but for Cancel and Replace. Any number of sessions may
// share a model. Tensors are dense and row-major, in the layout that the model declares, and are
// never converted. A call that fails changes no input, and the session stays usable. A session that
// was moved from may only be assigned to or destroyed.
class INFER_API Session {
 public:
  // Does all the slow work, page faults included, for the shapes that it knows: those that the
  // model fixes and those in `options.shapes` and `options.max_shapes`.
  static absl::StatusOr<Session> Create(const Model& model, const SessionOptions& options = {});

  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  // That of the last Run, or before one the first.
  const Model& model() const;

  // Has the next Run use `model`, with the same options, inputs, bindings and carried state. Any
  // thread may call this, during a Run too. It does all the slow work: the running thread takes no
  // lock, and allocates and frees nothing. So the old model is held until the next Replace, or
  // the session's end. The ports must have the same names, types and shapes, in the same order. A
  // variable keeps its value only if both models saved the same one. A failure changes nothing.
  absl::Status Replace(const Model& model);

  // Copies `data` into the input's buffer, where it stays for every later Run. Without a shape, one
  // unknown dimension is worked out from the size; with several unknown, the input's present shape
  // is kept if the size fits it. A string input takes a range of strings, or one.
  template <ElementRange R>
  absl::Status Feed(Port input, const R& data) {
    return FeedRange(input, data, nullptr);
  }
  template <ElementRange R>
  absl::Status Feed(Port input, const R& data, const Shape& shape) {
    return FeedRange(input, data, &shape);
  }
  template <StringRange R>
  absl::Status Feed(Port input, R&& strings) {
    return internal::WithViews(std::forward<R>(strings),
                               [&](const auto& views) { return FeedRange(input, views, nullptr); });
  }
  template <StringRange R>
  absl::Status Feed(Port input, R&& strings, const Shape& shape) {
    return internal::WithViews(std::forward<R>(strings),
                               [&](const auto& views) { return FeedRange(input, views, &shape); });
  }
  template <std::convertible_to<std::string_view> T>
  absl::Status Feed(Port input, std::initializer_list<T> strings) {
    return Feed(input, std::span(strings));
  }
  template <std::same_as<char> T>
  absl::Status Feed(Port input, const T* const& text) {
    const std::string_view view = text;
    return FeedRaw(input, ElementType::kString, &view, 1);
  }
  template <Element T>
    requires(!ElementRange<T>)
  absl::Status Feed(Port input, T scalar) {
    return FeedRaw(input, ElementTypeOf<T>(), &scalar, 1);
  }
  absl::Status Feed(Port input, const Tensor& tensor) {
    return FeedRaw(input, tensor.type(), tensor.data(), tensor.size(), &tensor.shape());
  }

  // The buffer that Feed copies into, to fill in place. It lasts until the input is reshaped or
  // bound, and survives moving the session; a carried input's lasts for one Run. Without a shape,
  // the input keeps its present one, or takes the one that the model or the options give. Ports
  // of strings have no such buffer, and cannot be bound.
  template <Element T>
  absl::StatusOr<std::span<T>> Input(Port input) {
    return Typed<T>(InputRaw(input, ElementTypeOf<T>()));
  }
  template <Element T>
  absl::StatusOr<std::span<T>> Input(Port input, const Shape& shape) {
    return Typed<T>(InputRaw(input, ElementTypeOf<T>(), &shape));
  }

  // Borrows the caller's memory, with no copy, until Unbind or the next Bind, Feed or Input of that
  // port. Natural alignment is enough, and nothing outside the memory is touched. For an output the
  // memory is a capacity: too little fails Run with the size needed. An output may share
  // memory with inputs, and a Run that succeeds then overwrites them. One that overlaps another
  // output is refused, and so is memory that the session owns.
  //
  // A name is looked up among the inputs, then the outputs. An index counts the inputs first and
  // goes on through the outputs; BindOutput counts from the first output.
  template <BorrowedRange R>
  absl::Status Bind(Port port, R&& memory) {
    return BindRaw(port, MemoryOf(memory));
  }
  template <BorrowedRange R>
  absl::Status Bind(Port port, R&& memory, const Shape& shape) {
    return BindRaw(port, MemoryOf(memory), &shape);
  }
  template <BorrowedRange R>
  absl::Status BindOutput(Port output, R&& memory) {
    const absl::StatusOr<int> index = model().OutputIndex(output);
    return index.ok() ? Bind(model().inputs().size() + *index, memory) : index.status();
  }
  // An unbound input must be fed again before the next Run.
  absl::Status Unbind(Port port);

  // Computes the outputs. An input that was never fed, bound or handed out is an error.
  absl::Status Run();
  absl::Status Run(const RunOptions& options);
  absl::Status Run(int64_t repeat) { return Run(RunOptions{repeat, std::nullopt, nullptr}); }

  // Stops the Run in progress within milliseconds; that Run returns kCancelled. Any thread
  // may call this. With no Run in progress it does nothing.
  void Cancel();

  // Zeroes all carried state, and gives the variables their saved values again.
  void ResetState();

  // The present value of one of Model::variables. It lasts until the next Run or ResetState.
  absl::StatusOr<TensorView> Variable(Port variable) const;
  // Copies `value`, which must have the variable's type and shape, over the present one.
  absl::Status SetVariable(Port variable, const TensorView& value);

  // Valid until the next Run, and possibly empty. An error unless the last Run succeeded. Strings
  // are read as std::string_view, and their bytes last as long.
  template <Element T>
  absl::StatusOr<std::span<const T>> Output(Port output) const {
    return Typed<const T>(OutputRaw(output, ElementTypeOf<T>()));
  }
  absl::StatusOr<std::span<const int64_t>> OutputShape(Port output) const;
  absl::StatusOr<TensorView> OutputView(Port output) const;

  // Runs `runs` times on the present inputs and times every step. Run itself measures nothing.
  absl::StatusOr<infer::Profile> Profile(int runs = 1);

  // The threads that a large step would use now.
  int threads() const;
  // The precision in use, which is kF32 where the one asked for is not available.
  Precision precision() const;
  // The bytes held for intermediate values and kernels' scratch space.
  size_t arena_bytes() const;
  // Why a shape that it has not met costs a new plan. It is empty while the session has found that
  // new sizes only resize its plans, which takes microseconds. It lasts until the next Run.
  std::string_view exact_plan_reason() const;

  // The forms behind the templates, for callers that learn the type at run time. Sizes count
  // elements, and a null `shape` means that none is given.
  struct Memory {
    ElementType type = ElementType::kF32;
    const void* data = nullptr;
    size_t size = 0;
    bool writable = false;
  };
  absl::Status FeedRaw(Port input, ElementType type, const void* data, size_t size,
                       const Shape* shape = nullptr);
  absl::StatusOr<std::span<std::byte>> InputRaw(Port input, ElementType type,
                                                const Shape* shape = nullptr);
  absl::Status BindRaw(Port port, const Memory& memory, const Shape* shape = nullptr);
  absl::StatusOr<std::span<const std::byte>> OutputRaw(Port output, ElementType type) const;

 private:
  class Impl;
  explicit Session(std::unique_ptr<Impl> impl);

  bool TakesStrings(Port input) const;

  // Characters are one string to an input of strings, and numbers to any other.
  template <typename R>
  absl::Status FeedRange(Port input, const R& data, const Shape* shape) {
    if constexpr (std::same_as<std::remove_cv_t<RangeElement<const R>>, char>) {
      if (TakesStrings(input)) {
        std::string_view text(std::data(data), std::size(data));
        if constexpr (std::is_array_v<R>) text = text.substr(0, text.find('\0'));
        return FeedRaw(input, ElementType::kString, &text, 1, shape);
      }
    }
    return FeedRaw(input, ElementTypeOf<RangeElement<R>>(), std::data(data), std::size(data),
                   shape);
  }

  template <typename R>
  static Memory MemoryOf(R& range) {
    return {ElementTypeOf<RangeElement<R>>(), std::data(range), std::size(range),
            !std::is_const_v<RangeElement<R>>};
  }
  template <typename T, typename Byte>
  static absl::StatusOr<std::span<T>> Typed(const absl::StatusOr<std::span<Byte>>& bytes) {
    if (!bytes.ok()) return bytes.status();
    return std::span<T>(reinterpret_cast<T*>(bytes->data()), bytes->size() / sizeof(T));
  }

  std::unique_ptr<Impl> impl_;
};

}  // namespace infer

#endif  // INFER_SESSION_H_
