#ifndef INFER_DECODER_H_
#define INFER_DECODER_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "infer/element_type.h"
#include "infer/export.h"
#include "infer/model.h"
#include "infer/port.h"
#include "infer/session_options.h"
#include "infer/shape.h"
#include "infer/tensor.h"

namespace infer {

struct DecoderOptions {
  // The longest sequence. The cache takes memory only as it fills, unless `realtime` is set. A
  // model that spells out its mask takes about 1 KB for each of these from the start.
  int64_t max_tokens = 2048;
  // The decoder sets `shapes`, `max_shapes` and `carry` itself, and refuses any that are given.
  SessionOptions session;
};

// One sequence of tokens and its cache, for a model that predicts the next token. It finds the
// ports for the tokens, the cache, the mask and the positions by the names that exporters use.
//
// One thread at a time may use a decoder, but for Cancel. It keeps its model alive, and any number
// of decoders share that model's weights. One that was moved from may only be assigned to or
// destroyed.
class INFER_API Decoder {
 public:
  // Makes the plans for every length, so that Append neither plans nor allocates. For a model with
  // other inputs, the first Append after a Feed does that; and where the length chooses other
  // rotary tables, the Append that passes it plans, and reads all again. Fails with the reason if
  // the model is no decoder.
  static absl::StatusOr<Decoder> Create(const Model& model, const DecoderOptions& options = {});

  Decoder(Decoder&& other) noexcept;
  Decoder& operator=(Decoder&& other) noexcept;
  ~Decoder();

  // Adds one id or a range of them, and gives the logits for the next token, which last until the
  // next Append. A long range is read in pieces. A failure leaves the sequence as it was.
  template <std::integral T>
  absl::StatusOr<std::span<const float>> Append(T token) {
    return AppendRaw(ElementTypeOf<T>(), &token, 1);
  }
  template <std::ranges::input_range R>
    requires std::integral<std::ranges::range_value_t<R>>
  absl::StatusOr<std::span<const float>> Append(R&& tokens) {
    using T = std::ranges::range_value_t<R>;
    if constexpr (std::ranges::contiguous_range<R>) {
      return AppendRaw(ElementTypeOf<T>(), std::ranges::data(tokens), std::ranges::size(tokens));
    } else {
      std::vector<int64_t> copy;
      for (const T token : tokens) copy.push_back(static_cast<int64_t>(token));
      return Append(copy);
    }
  }
  absl::StatusOr<std::span<const float>> Append(std::initializer_list<int64_t> tokens) {
    return Append(std::span(tokens));
  }

  // The tokens held.
  size_t size() const;
  // Forgets the tokens past `size`, so that a shared prefix is read once. A model whose state is
  // more than a row for each token reads the prefix again in the next Append.
  absl::Status Rewind(size_t size);
  void Reset();

  // Copies `data` to one of inputs(), where it stays. The shape is found as in Session::Feed. The
  // tokens held are read again by the next Append.
  template <ElementRange R>
  absl::Status Feed(Port input, const R& data) {
    return FeedRaw(input, ElementTypeOf<RangeElement<R>>(), std::data(data), std::size(data));
  }
  template <ElementRange R>
  absl::Status Feed(Port input, const R& data, const Shape& shape) {
    return FeedRaw(input, ElementTypeOf<RangeElement<R>>(), std::data(data), std::size(data),
                   &shape);
  }
  absl::Status Feed(Port input, const TensorView& tensor) {
    const Shape shape(tensor.shape);
    return FeedRaw(input, tensor.type, tensor.data, tensor.size, &shape);
  }
  absl::Status Feed(Port input, const Tensor& tensor) { return Feed(input, tensor.view()); }

  // Stops the Append in progress, which returns kCancelled. Any thread may call this.
  void Cancel();

  // The model's inputs that the decoder cannot fill, such as an encoder's states, for a batch of
  // one. An `encoder_attention_mask` is all ones until it is fed.
  std::span<const PortInfo> inputs() const;
  // The number of logits. Ids run from 0 to one less.
  size_t vocabulary_size() const;
  // That of the options, or less once a table of positions has been found to be shorter.
  size_t max_tokens() const;
  // The threads that a large step would use now.
  int threads() const;

  // The forms behind the templates. Sizes count elements.
  absl::StatusOr<std::span<const float>> AppendRaw(ElementType type, const void* tokens,
                                                   size_t size);
  absl::Status FeedRaw(Port input, ElementType type, const void* data, size_t size,
                       const Shape* shape = nullptr);

 private:
  class Impl;
  explicit Decoder(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace infer

#endif  // INFER_DECODER_H_
