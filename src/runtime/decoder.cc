#include "infer/decoder.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "platform/slow_call.h"
#include "runtime/decoder_models.h"
#include "runtime/engine.h"
#include "runtime/model_data.h"

namespace infer {
namespace {

constexpr int64_t kMostTokens = 1 << 24;
// With so many rows a product is bound by arithmetic, and they still fit the second-level cache.
constexpr int64_t kPieceTokens = 128;

}  // namespace

// The cache may hold fewer tokens than the sequence has. Append then reads the others again, which
// serves every case in which the cache cannot just be cut.
class Decoder::Impl {
 public:
  Impl(DecoderModels models, const DecoderOptions& options)
      : models_(std::move(models)),
        max_tokens_(models_.tables.most_tokens),
        fed_shapes_(models_.fed) {
    // Passing a switch takes one Run of all the tokens up to it.
    if (!switches().empty() && has_cache() && (options.session.realtime || !models_.takes_several))
      max_tokens_ = switches().front() - 1;
    is_bound_by_model_ = max_tokens_ < options.max_tokens;
    past_.resize(max_tokens_);
    tokens_.reserve(max_tokens_);
  }

  absl::Status Start(SessionOptions options) {
    if (models_.projection) {
      INFER_ASSIGN_OR_RETURN(projection_, Session::Create(*models_.projection, options));
    }
    for (size_t i = 0; i < models_.caches.size(); ++i) {
      const int input = models_.cache_input(i);
      options.carry.push_back({1 + i, input});
      Tensor& zeros = empty_caches_.emplace_back();
      INFER_ASSIGN_OR_RETURN(
          zeros, Tensor::Allocate(models_.step.inputs()[input].type, models_.caches[i].empty));
      std::fill_n(static_cast<std::byte*>(zeros.mutable_data()), zeros.bytes(), std::byte{0});
    }
    if (options.realtime)
      options.max_shapes = models_.ShapesFor(piece(), has_cache() ? max_tokens_ - 1 : 0);
    INFER_ASSIGN_OR_RETURN(engine_, Engine::Create(models_.step, options, control_, met_));
    INFER_RETURN_IF_ERROR(EmptyCaches());
    return models_.fed == 0 ? Prepare() : absl::OkStatus();
  }

  absl::StatusOr<std::span<const float>> Append(ElementType type, const void* tokens,
                                                size_t count) {
    control_.cancelled.store(false, std::memory_order_relaxed);
    if (!IsInteger(type)) return Invalid("tokens are integers, not ", type);
    if (count == 0 || tokens == nullptr) return Invalid("there is no token to append");
    if (!is_prepared_) INFER_RETURN_IF_ERROR(SlowCall(limits(), [&] { return Prepare(); }));
    const size_t before = tokens_.size();
    if (before + std::min<size_t>(count, kMostTokens + 1) > max_tokens()) {
      return Exhausted(
          "the sequence has ", before, " tokens, so ", count, " more would pass ",
          is_bound_by_model_ ? "the model's positions, " : "DecoderOptions::max_tokens, ",
          "which is ", max_tokens_);
    }
    for (int64_t i = 0; std::cmp_less(i, count); ++i) {
      const int64_t id = LoadInteger(type, tokens, i);
      if (id < 0 || id >= models_.vocabulary) {
        tokens_.resize(before);
        return Invalid("token ", i, " is ", id, ", and the vocabulary has ids from 0 to ",
                       models_.vocabulary - 1);
      }
      tokens_.push_back(id);
    }
    if (absl::Status status = Guarded([&] { return CatchUp(); }); !status.ok()) {
      Rewind(before);
      return status;
    }
    INFER_ASSIGN_OR_RETURN(const std::span<const std::byte> logits,
                           engine_->OutputBytes(0, ElementType::kF32));
    return std::span(reinterpret_cast<const float*>(logits.data()), logits.size() / sizeof(float));
  }

  void Rewind(size_t size) {
    tokens_.resize(size);
    wanted_ = std::min(wanted_, static_cast<int64_t>(size));
  }

  absl::Status Feed(Port port, ElementType type, const void* data, size_t size,
                    const Shape* shape) {
    const std::span<const PortInfo> ports = inputs();
    const int64_t index =
        port.by_index() ? port.index()
                        : std::ranges::find(ports, port.name(), &PortInfo::name) - ports.begin();
    if (index < 0 || index >= models_.fed) return NoSuchPort(ports, port, "input that can be fed");
    INFER_RETURN_IF_ERROR(FeedBoth(static_cast<int>(index), type, data, size, shape));
    has_own_mask_ |= index == MaskInput();
    return absl::OkStatus();
  }

  std::span<const PortInfo> inputs() const { return models_.step.inputs().first(models_.fed); }
  size_t size() const { return tokens_.size(); }
  size_t max_tokens() const { return max_tokens_; }
  const DecoderModels& models() const { return models_; }
  const Engine& engine() const { return *engine_; }
  RunControl& control() { return control_; }

 private:
  const Limits& limits() const { return ModelData::Of(models_.step).limits; }
  bool has_cache() const { return !models_.caches.empty(); }
  const std::vector<int64_t>& switches() const { return models_.tables.switches; }
  // The shortest sequence that reads the same tables as the present one.
  int64_t LastSwitch() const {
    const auto next = std::ranges::upper_bound(switches(), std::ssize(tokens_));
    return next == switches().begin() ? 0 : next[-1];
  }
  // The most tokens in one Run, but for the first after a switch.
  int64_t piece() const {
    return !has_cache()            ? max_tokens_
           : models_.takes_several ? std::min(kPieceTokens, max_tokens_)
                                   : 1;
  }
  int MaskInput() const {
    return static_cast<int>(std::ranges::find(inputs(), "encoder_attention_mask", &PortInfo::name) -
                            inputs().begin());
  }

  absl::Status FeedBoth(int index, ElementType type, const void* data, size_t size,
                        const Shape* shape) {
    INFER_RETURN_IF_ERROR(engine_->Feed(index, type, data, size, shape));
    fed_shapes_[index] = engine_->ShapeOfInput(index);
    is_prepared_ = false;
    wanted_ = 0;
    return projection_
               ? projection_->FeedRaw(index, type, data, size, &engine_->ShapeOfInput(index))
               : absl::OkStatus();
  }

  absl::Status EmptyCaches() {
    for (size_t i = 0; i < empty_caches_.size(); ++i) {
      const Tensor& zeros = empty_caches_[i];
      INFER_RETURN_IF_ERROR(engine_->Feed(models_.cache_input(i), zeros.type(), zeros.data(),
                                          zeros.size(), &zeros.shape()));
    }
    cached_ = 0;
    return absl::OkStatus();
  }

  absl::Status CatchUp() {
    const int64_t last_switch = LastSwitch();
    if (std::exchange(cached_switch_, last_switch) != last_switch) wanted_ = 0;
    if (wanted_ < cached_) {
      if (engine_->CutState(cached_, wanted_)) {
        cached_ = wanted_;
      } else {
        wanted_ = 0;
        INFER_RETURN_IF_ERROR(EmptyCaches());
      }
    }
    for (int64_t left = std::ssize(tokens_) - cached_; left > 0;) {
      const int64_t count = std::max(CeilDiv(left, CeilDiv(left, piece())), last_switch - cached_);
      INFER_RETURN_IF_ERROR(engine_->Bind(
          models_.tokens_input(),
          {ElementType::kI64, tokens_.data() + cached_, static_cast<size_t>(count)}, nullptr));
      INFER_RETURN_IF_ERROR(
          engine_->Bind(models_.past_input(),
                        {ElementType::kU8, past_.data(), static_cast<size_t>(cached_)}, nullptr));
      INFER_RETURN_IF_ERROR(engine_->Run(1));
      if (has_cache()) wanted_ = cached_ += count;
      left -= count;
    }
    return absl::OkStatus();
  }

  // Its length is that of any other input of an encoder, whose positions are on the axis before
  // the last.
  absl::Status FeedOnesAsMask() {
    const int mask = MaskInput();
    if (mask == models_.fed || has_own_mask_) return absl::OkStatus();
    for (const std::optional<Shape>& states : fed_shapes_) {
      if (!states || states->rank() < 3) continue;
      INFER_ASSIGN_OR_RETURN(
          Tensor ones, Tensor::Allocate(inputs()[mask].type, {1, (*states)[states->rank() - 2]}));
      for (int64_t i = 0; i < Count(ones.shape()); ++i)
        StoreInteger(ones.type(), ones.mutable_data(), i, 1);
      return FeedBoth(mask, ones.type(), ones.data(), ones.size(), &ones.shape());
    }
    return absl::OkStatus();
  }

  absl::Status Prepare() {
    INFER_RETURN_IF_ERROR(FeedOnesAsMask());
    for (int i = 0; i < models_.fed; ++i) {
      if (!fed_shapes_[i] && i != MaskInput())
        return NotReady("input '", inputs()[i].name, "' has no value; call Feed first");
    }
    if (projection_) INFER_RETURN_IF_ERROR(projection_->Run());
    for (int i = 0; projection_ && i < models_.encoder_caches; ++i) {
      INFER_ASSIGN_OR_RETURN(const TensorView view, projection_->OutputView(i));
      const Shape shape(view.shape);
      INFER_RETURN_IF_ERROR(
          engine_->Bind(models_.fed + i, {view.type, view.data, view.size}, &shape));
    }
    INFER_RETURN_IF_ERROR(FindMaxTokens());
    // The largest come first, since a plan makes its choices for the first sizes that it meets. A
    // size of 0 or 1 has plans of its own, and a kernel may change with a few rows.
    for (const int64_t wanted : {piece(), int64_t{4}, int64_t{2}, int64_t{1}}) {
      const int64_t tokens = std::min(wanted, piece());
      const int64_t most = has_cache() ? max_tokens_ - tokens : 0;
      // A plan takes sizes that are equal for one and the same.
      for (const int64_t past :
           {most == tokens ? most - 1 : most, most, int64_t{2}, int64_t{1}, int64_t{0}}) {
        if (past <= most) INFER_RETURN_IF_ERROR(Rehearse(tokens, past));
      }
    }
    is_prepared_ = true;
    return absl::OkStatus();
  }

  absl::Status Rehearse(int64_t tokens, int64_t past) {
    INFER_ASSIGN_OR_RETURN(const std::vector<Fact> outputs,
                           engine_->Rehearse(models_.ShapesFor(tokens, past)));
    if (outputs.empty() || outputs[0].count() == models_.vocabulary) return absl::OkStatus();
    return Invalid("after ", past + tokens, " tokens the logits are ", outputs[0].shape);
  }

  // Past the end of a table of positions, a Slice of it would give too few rows, or one for all.
  absl::Status FindMaxTokens() {
    const auto rehearse = [&](int64_t length) {
      return has_cache() ? Rehearse(1, length - 1) : Rehearse(length, 0);
    };
    absl::Status status = rehearse(max_tokens_);
    if (!absl::IsInvalidArgument(status)) return status;
    INFER_RETURN_IF_ERROR(rehearse(1));
    int64_t fits = 1;
    for (int64_t fails = max_tokens_; fails - fits > 1;) {
      const int64_t length = (fits + fails) / 2;
      status = rehearse(length);
      if (!status.ok() && !absl::IsInvalidArgument(status)) return status;
      (status.ok() ? fits : fails) = length;
    }
    max_tokens_ = fits;
    is_bound_by_model_ = true;
    return absl::OkStatus();
  }

  DecoderModels models_;
  int64_t max_tokens_;
  std::vector<int64_t> tokens_;
  std::vector<uint8_t> past_;
  int64_t cached_ = 0;         // The tokens that the cache holds,
  int64_t wanted_ = 0;         // and those of them that are still right.
  int64_t cached_switch_ = 0;  // The LastSwitch that they were read under.
  std::vector<Tensor> empty_caches_;
  std::vector<std::optional<Shape>> fed_shapes_;
  bool has_own_mask_ = false;
  bool is_prepared_ = false;
  bool is_bound_by_model_ = false;

  RunControl control_;
  MetShapes met_;
  std::optional<Session> projection_;
  std::unique_ptr<Engine> engine_;
};

absl::StatusOr<Decoder> Decoder::Create(const Model& model, const DecoderOptions& options) {
  return SlowCall(ModelData::Of(model).limits, [&]() -> absl::StatusOr<Decoder> {
    if (options.max_tokens < 1 || options.max_tokens > kMostTokens)
      return Invalid("DecoderOptions::max_tokens is ", options.max_tokens, "; expected 1 to ",
                     kMostTokens);
    const SessionOptions& session = options.session;
    if (!session.shapes.empty() || !session.max_shapes.empty() || !session.carry.empty())
      return Invalid("a decoder sets its session's `shapes`, `max_shapes` and `carry` itself");
    absl::StatusOr<DecoderModels> models = DecoderModels::Of(model, options.max_tokens);
    if (absl::IsInvalidArgument(models.status()))
      return Annotate(models.status(), "the model is no decoder");
    INFER_RETURN_IF_ERROR(models.status());
    if (session.realtime && models->fed > 0) {
      return NotReady("the decoder cannot run under `realtime`: its plans depend on input '",
                      models->step.inputs()[0].name, "'");
    }
    auto impl = std::make_unique<Impl>(*std::move(models), options);
    INFER_RETURN_IF_ERROR(impl->Start(session));
    return Decoder(std::move(impl));
  });
}

Decoder::Decoder(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Decoder::Decoder(Decoder&& other) noexcept = default;
Decoder& Decoder::operator=(Decoder&& other) noexcept = default;
Decoder::~Decoder() = default;

absl::StatusOr<std::span<const float>> Decoder::AppendRaw(ElementType type, const void* tokens,
                                                          size_t size) {
  return Guarded([&] { return impl_->Append(type, tokens, size); });
}

absl::Status Decoder::FeedRaw(Port input, ElementType type, const void* data, size_t size,
                              const Shape* shape) {
  return Guarded([&] { return impl_->Feed(input, type, data, size, shape); });
}

absl::Status Decoder::Rewind(size_t size) {
  if (size > impl_->size())
    return Guarded([&] {
      return Invalid("cannot rewind to ", size, " tokens, since the sequence has ", impl_->size());
    });
  impl_->Rewind(size);
  return absl::OkStatus();
}

void Decoder::Reset() { impl_->Rewind(0); }
void Decoder::Cancel() { impl_->control().cancelled.store(true, std::memory_order_relaxed); }

size_t Decoder::size() const { return impl_->size(); }
std::span<const PortInfo> Decoder::inputs() const { return impl_->inputs(); }
size_t Decoder::vocabulary_size() const { return impl_->models().vocabulary; }
size_t Decoder::max_tokens() const { return impl_->max_tokens(); }
int Decoder::threads() const { return impl_->engine().machine().workers->threads(); }

}  // namespace infer
