#ifndef INFER_INFER_H_
#define INFER_INFER_H_

// The whole C++ API but for <infer/eigen.h>. No exception, abort or log line leaves the library.

#include "infer/batcher.h"
#include "infer/custom_op.h"
#include "infer/decoder.h"
#include "infer/element_type.h"
#include "infer/graph_builder.h"
#include "infer/load_options.h"
#include "infer/metadata.h"
#include "infer/model.h"
#include "infer/port.h"
#include "infer/profile.h"
#include "infer/session.h"
#include "infer/session_options.h"
#include "infer/shape.h"
#include "infer/system_info.h"
#include "infer/tensor.h"

#endif  // INFER_INFER_H_
