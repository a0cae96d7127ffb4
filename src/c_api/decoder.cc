#include "infer/decoder.h"

#include <utility>
#include <vector>

#include "c_api/boundary.h"

struct infer_decoder {
  infer::Decoder decoder;
};

namespace infer::c {

INFER_BEGIN_C_API
extern "C" {

infer_error* infer_decoder_create(const infer_model* model, int64_t max_tokens,
                                  const infer_session_options* options, infer_decoder** decoder) {
  return Call(__func__, {model, decoder}, [&]() -> absl::Status {
    DecoderOptions all = {max_tokens};
    if (options != nullptr) all.session = static_cast<const SessionOptions&>(*options);
    INFER_ASSIGN_OR_RETURN(Decoder made, Decoder::Create(model->model, all));
    *decoder = new infer_decoder{std::move(made)};
    return absl::OkStatus();
  });
}

void infer_decoder_free(infer_decoder* decoder) { delete decoder; }

infer_error* infer_decoder_append(infer_decoder* decoder, const int64_t* tokens, size_t count,
                                  const float** logits, size_t* size) {
  return Call(__func__, {decoder, logits}, [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const auto next,
                           decoder->decoder.AppendRaw(ElementType::kI64, tokens, count));
    *logits = next.data();
    if (size != nullptr) *size = next.size();
    return absl::OkStatus();
  });
}

size_t infer_decoder_size(const infer_decoder* decoder) {
  return decoder ? decoder->decoder.size() : 0;
}

infer_error* infer_decoder_rewind(infer_decoder* decoder, size_t size) {
  return Call(__func__, {decoder}, [&] { return decoder->decoder.Rewind(size); });
}

void infer_decoder_reset(infer_decoder* decoder) {
  if (decoder != nullptr) decoder->decoder.Reset();
}

void infer_decoder_cancel(infer_decoder* decoder) {
  if (decoder != nullptr) decoder->decoder.Cancel();
}

size_t infer_decoder_vocabulary_size(const infer_decoder* decoder) {
  return decoder ? decoder->decoder.vocabulary_size() : 0;
}

size_t infer_decoder_max_tokens(const infer_decoder* decoder) {
  return decoder ? decoder->decoder.max_tokens() : 0;
}

size_t infer_decoder_input_count(const infer_decoder* decoder) {
  return decoder ? decoder->decoder.inputs().size() : 0;
}

infer_error* infer_decoder_input(const infer_decoder* decoder, size_t input, infer_port* port) {
  return Call(__func__, {decoder, port}, [&] {
    const std::span<const PortInfo> ports = decoder->decoder.inputs();
    if (input >= ports.size())
      return NotFound("the decoder has no input ", input, "; it has ", ports.size());
    *port = ToPort(ports[input]);
    return absl::OkStatus();
  });
}

infer_error* infer_decoder_feed(infer_decoder* decoder, size_t input, infer_type type,
                                const void* data, size_t size, const int64_t* shape, int32_t rank) {
  return Call(__func__, {decoder}, [&] {
    return WithTypeAndShape(
        type, shape, rank, [&](ElementType element, const Shape* dims) -> absl::Status {
          std::vector<std::string_view> views;
          INFER_ASSIGN_OR_RETURN(const void* elements, ToElements(element, data, size, views));
          return decoder->decoder.FeedRaw(input, element, elements, size, dims);
        });
  });
}

}  // extern "C"
#pragma GCC visibility pop
}  // namespace infer::c
