#ifndef INFER_SRC_PLAN_TARGET_H_
#define INFER_SRC_PLAN_TARGET_H_

#include <cstdint>

#include "infer/model.h"
#include "infer/session.h"
#include "kernels/random_series.h"
#include "kernels/string_heap.h"
#include "kernels/weight_store.h"
#include "plan/kernel_chooser.h"
#include "platform/cpu.h"

namespace infer {

// What one session's plans are made for.
struct Target {
  KernelChooser chooser;
  WeightStore* store = nullptr;
  Limits limits;
  Cpu cpu;
  bool reorder_arithmetic = true;
  bool realtime = false;
  Precision precision = Precision::kF32;
  uint64_t steps_made = 0;
  RandomSeries random;
  StringHeap strings{limits.max_memory_bytes};

  KernelRequest RequestFor(const Op& op, Facts in, Facts out) {
    KernelRequest request = {op,       in,      out,     *store, cpu, reorder_arithmetic,
                             realtime, &random, &strings};
    request.precision = precision;
    return request;
  }
};

}  // namespace infer

#endif  // INFER_SRC_PLAN_TARGET_H_
