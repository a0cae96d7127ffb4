#include "infer/decoder.h"

#include <algorithm>
#include <utility>

#include "python/native/arrays.h"
#include "python/native/interrupts.h"
#include "python/native/turns.h"

namespace infer::python {
namespace {

// A Decoder that any thread may call.
class SharedDecoder {
 public:
  SharedDecoder(const Model& model, int64_t max_tokens, const SessionOptions& options)
      : decoder_(Create(model, {max_tokens, options})) {}

  nb::object Append(nb::handle tokens) {
    // An array of any integer type will do.
    const nb::object ids =
        nb::hasattr(tokens, "tolist") ? tokens.attr("tolist")() : nb::borrow(tokens);
    const Array array = Array::For({"tokens", ElementType::kI64}, ids);
    const TensorView view = array.view();
    if (view.shape.size() > 1 && std::cmp_not_equal(view.size, view.shape.back()))
      Raise(absl::InvalidArgumentError("a decoder holds one sequence, so it takes no batch"));
    CancelOnInterrupt interrupt;
    const absl::StatusOr<Tensor> logits = turns_.Take([&]() -> absl::StatusOr<Tensor> {
      interrupt.Watch(decoder_);
      const auto next = decoder_.AppendRaw(view.type, view.data, view.size);
      return next.ok() ? Tensor::Copy(*next, {std::ssize(*next)}) : next.status();
    });
    CheckInterrupted(logits.status());
    return ToNumpy(*logits);
  }

  void Feed(nb::handle key, nb::handle value) {
    const Port port = PortOf(key);
    const std::span<const PortInfo> ports = decoder_.inputs();
    const int64_t index =
        port.by_index() ? port.index()
                        : std::ranges::find(ports, port.name(), &PortInfo::name) - ports.begin();
    // The decoder's own error lists the names.
    if (index < 0 || index >= std::ssize(ports)) return Check(decoder_.Feed(port, TensorView()));
    const Array array = Array::For(ports[index], value);
    turns_.Take([&] { Check(decoder_.Feed(index, array.view())); });
  }

  void Rewind(int64_t size) {
    if (size < 0) Raise(absl::InvalidArgumentError("cannot rewind to fewer than no tokens"));
    turns_.Take([&] { Check(decoder_.Rewind(size)); });
  }
  void Reset() { Rewind(0); }
  void Cancel() { decoder_.Cancel(); }

  size_t size() {
    return turns_.Take([&] { return decoder_.size(); });
  }
  size_t max_tokens() {
    return turns_.Take([&] { return decoder_.max_tokens(); });
  }
  size_t vocabulary_size() const { return decoder_.vocabulary_size(); }
  nb::list inputs() const { return Describe(decoder_.inputs()); }

 private:
  static Decoder Create(const Model& model, const DecoderOptions& options) {
    const WithoutGil release;
    return Check(Decoder::Create(model, options));
  }

  Decoder decoder_;
  Turns turns_;
};

}  // namespace

void DefineDecoder(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<SharedDecoder>(module, "Decoder")
      .def(nb::init<const Model&, int64_t, const SessionOptions&>())
      .def("append", &SharedDecoder::Append, "tokens"_a,
           "Adds one id or several, and returns the logits for the next token.")
      .def("rewind", &SharedDecoder::Rewind, "size"_a, "Forgets the tokens past `size`.")
      .def("reset", &SharedDecoder::Reset, "Forgets all the tokens.")
      .def("cancel", &SharedDecoder::Cancel, "Stops the append in progress on another thread.")
      .def("__len__", &SharedDecoder::size)
      .def_prop_ro("max_tokens", &SharedDecoder::max_tokens)
      .def_prop_ro("vocabulary_size", &SharedDecoder::vocabulary_size)
      .def("_feed", &SharedDecoder::Feed)
      .def("_inputs", &SharedDecoder::inputs);
}

}  // namespace infer::python
