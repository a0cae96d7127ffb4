#ifndef INFER_PYTHON_NATIVE_INPUTS_H_
#define INFER_PYTHON_NATIVE_INPUTS_H_

#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "infer/model.h"
#include "infer/session.h"
#include "python/native/arrays.h"

namespace infer::python {

struct Fed {
  int input;
  Array array;
};
using Feeds = absl::InlinedVector<Fed, 4>;

// From a mapping by names or positions, from the first input alone, or from None.
Feeds Gather(const Model& model, nb::handle inputs);

// It needs no GIL.
inline absl::Status FeedOne(Session& session, const Fed& fed) {
  const TensorView view = fed.array.view();
  return session.FeedRaw(fed.input, view.type, view.data, view.size, &fed.array.shape());
}

}  // namespace infer::python

#endif  // INFER_PYTHON_NATIVE_INPUTS_H_
