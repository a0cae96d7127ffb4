#ifndef INFER_PYTHON_NATIVE_CUSTOM_OP_H_
#define INFER_PYTHON_NATIVE_CUSTOM_OP_H_

#include "infer/custom_op.h"
#include "python/native/module.h"

namespace infer::python {

// For a libinfer.CustomOp. Any thread may call, copy or drop the result.
CustomOp CustomOpOf(nb::handle op);

}  // namespace infer::python

#endif  // INFER_PYTHON_NATIVE_CUSTOM_OP_H_
