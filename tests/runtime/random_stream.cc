#include "tests/runtime/random_stream.h"

#include <cmath>
#include <limits>
#include <string>
#include <vector>

namespace infer::test {
namespace {

// Values are [batch, channels, time].
class StreamWriter {
 public:
  using Value = GraphBuilder::Value;

  StreamWriter(Random& random, int64_t batch) : random_(random), batch_(batch) {}

  Model Write() {
    const Value x = g_.Input("x", {batch_, 1, kUnknownDim});
    length_ = g_.Slice(g_.Op("Shape", {x}), 0, 2, 3);
    Value h = Convolve(x, Width());
    for (int64_t left = random_.Int(1, 4); left > 0; --left) h = Block(h);
    h = Pointwise(h, 1);
    g_.Output("y", random_.Chance() ? h + x : h);
    for (size_t i = 0; i < next_.size(); ++i) g_.Output("next" + std::to_string(i), next_[i]);
    return g_.Build().value();
  }

 private:
  static constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();

  static int64_t ChannelsOf(const Value& x) { return x.shape().value_or(Shape{0, 0})[1]; }
  int64_t Width() { return random_.Pick<int64_t>({1, 2, 5, 8, 12, 16, 16, 24, 33, 64, 70}); }
  Value Integer(int64_t value) { return g_.Constant(I64({1}, {value})); }
  Value Weights(const Shape& shape, int64_t depth) {
    const auto bound = static_cast<float>(1.5 / std::sqrt(depth));
    return g_.Constant(random_.Uniform(shape, -bound, bound));
  }
  Value State(const Shape& shape) { return g_.Input("state" + std::to_string(states_++), shape); }

  Value Pointwise(const Value& x, int64_t width) {
    return g_.Conv(x, Weights({width, ChannelsOf(x), 1}, ChannelsOf(x)), Weights({width}, 4), {});
  }

  Value WithHistory(const Value& x, int64_t rows) {
    const Value whole = g_.Concat({State({batch_, ChannelsOf(x), rows}), x}, 2);
    next_.push_back(g_.Op("Slice", {whole, random_.Chance(0.8) ? Integer(-rows) : length_,
                                    Integer(kEnd), Integer(2)}));
    return whole;
  }

  Value Convolve(const Value& x, int64_t width, Value* delayed = nullptr) {
    const int64_t taps = random_.Int(2, 4);
    const auto dilation = random_.Pick<int64_t>({1, 1, 2, 7, 40});
    const Value whole = WithHistory(x, (taps - 1) * dilation);
    if (delayed != nullptr) *delayed = g_.Slice(whole, 2, (taps - 2) * dilation, -dilation);
    return g_.Conv(whole, Weights({width, ChannelsOf(x), taps}, ChannelsOf(x) * taps),
                   random_.Chance() ? std::optional(Weights({width}, 4)) : std::nullopt,
                   {.dilations = {dilation}});
  }

  Value Activate(const Value& x) {
    const auto* name =
        random_.Pick({"Tanh", "Relu", "Elu", "LeakyRelu", "Sigmoid", "Softplus", "PRelu"});
    if (std::string(name) != "PRelu") return g_.Op(name, {x});
    return g_.Op(name, {x, Weights({random_.Chance() ? ChannelsOf(x) : 1, 1}, 4)});
  }

  Value Cell(const Value& x) {
    const auto gates = random_.Pick<int64_t>({1, 3, 4});
    const int64_t units = Width();
    std::vector<Value> operands = {g_.Transpose(x, {2, 0, 1}),
                                   Weights({1, gates * units, ChannelsOf(x)}, ChannelsOf(x)),
                                   Weights({1, gates * units, units}, 4 * units),
                                   Weights({1, 2 * gates * units}, 16),
                                   {},
                                   State({1, batch_, units})};
    if (gates == 4) operands.push_back(State({1, batch_, units}));
    Attributes attributes = {{"hidden_size", units}};
    if (gates == 3) attributes["linear_before_reset"] = random_.Chance(0.8) ? 1 : 0;
    const GraphBuilder::Values results = g_.Op(gates == 1   ? "RNN"
                                               : gates == 3 ? "GRU"
                                                            : "LSTM",
                                               operands, attributes, gates == 4 ? 3 : 2);
    next_.insert(next_.end(), results.begin() + 1, results.end());
    return g_.Transpose(g_.Op("Squeeze", {results, Integer(1)}), {1, 2, 0});
  }

  Value Block(const Value& x) {
    const int64_t width = Width();
    switch (random_.Int(0, 4)) {
      case 0:
        return Cell(x);
      case 1:
        return x + Pointwise(Activate(Convolve(x, width)), ChannelsOf(x));
      case 2: {
        const Value both = Convolve(x, 2 * width);
        return g_.Tanh(g_.Slice(both, 1, 0, width)) * g_.Sigmoid(g_.Slice(both, 1, width, kEnd));
      }
      case 3: {
        Value delayed;
        const Value filtered = Activate(Convolve(x, ChannelsOf(x), &delayed));
        return filtered * 0.5 - delayed;
      }
      default:
        return random_.Chance() ? g_.Softmax(Pointwise(x, width), 1)
                                : Activate(Pointwise(x, width));
    }
  }

  Random& random_;
  int64_t batch_;
  GraphBuilder g_;
  Value length_;
  int states_ = 0;
  std::vector<Value> next_;
};

}  // namespace

RandomStream::RandomStream(Random& random, int64_t batch)
    : batch(batch), model(StreamWriter(random, batch).Write()) {}

SessionOptions RandomStream::Options(int64_t most_samples) const {
  SessionOptions options = {.realtime = true, .max_shapes = {{"x", {batch, 1, most_samples}}}};
  for (size_t i = 1; i < model.inputs().size(); ++i) options.carry.push_back({i, i});
  return options;
}

}  // namespace infer::test
