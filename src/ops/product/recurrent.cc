#include "ops/product/recurrent.h"

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {

Inferred Recurrent::Infer(Facts in) const {
  const Fact& x = in[0];
  INFER_RETURN_IF_ERROR(CheckFloat(x, "the input"));
  INFER_RETURN_IF_ERROR(CheckRank(x, 3, "the input"));
  if (!(clip >= 0)) return Invalid("the clip must not be negative, but is ", clip);
  if (cell != CellKind::kLstm && (in.has(6) || in.has(7))) {
    return Invalid("only an LSTM has a cell state and peepholes");
  }
  const int64_t batch = x.dim(1);
  const int64_t hidden = in[2].dim(1);
  const auto times = [hidden](int64_t count) {
    return hidden == kUnknownDim ? hidden : count * hidden;
  };
  const auto check = [&](int index, const Shape& shape, std::string_view what) {
    return CheckOptional(in, index, Fact::Of(x.type, shape), what);
  };
  INFER_RETURN_IF_ERROR(check(2, {times(gates()), hidden}, "the recurrent weights"));
  INFER_RETURN_IF_ERROR(check(1, {times(gates()), x.dim(2)}, "the input weights"));
  INFER_RETURN_IF_ERROR(check(3, {times(2 * gates())}, "the bias"));
  INFER_RETURN_IF_ERROR(check(5, {batch, hidden}, "the hidden state"));
  INFER_RETURN_IF_ERROR(check(6, {batch, hidden}, "the cell state"));
  INFER_RETURN_IF_ERROR(check(7, {times(3)}, "the peepholes"));
  if (in.has(4)) {
    INFER_RETURN_IF_ERROR(CheckInteger(in[4], "the lengths"));
    INFER_RETURN_IF_ERROR(CheckShape(in[4], {batch}, "the lengths"));
  }
  std::vector<Fact> results(cell == CellKind::kLstm ? 3 : 2, Fact::Of(x.type, {batch, hidden}));
  results[0].shape = {x.dim(0), batch, hidden};
  return results;
}

OpenShapes Recurrent::InferOpen(Facts in) const {
  PinShapes(in, {1, 2, 3, 7});
  const Dims x = in[0].dims();
  x[2].Pin();
  const Dims state = {x[1], in[2].dims()[1]};
  AssumeShape(in, 4, {x[1]});
  AssumeShape(in, 5, state);
  AssumeShape(in, 6, state);
  return {{x[0], state[0], state[1]}, state};
}

}  // namespace infer::op
