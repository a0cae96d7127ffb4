#ifndef INFER_RUNTIME_MET_SHAPES_H_
#define INFER_RUNTIME_MET_SHAPES_H_

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>
#include <vector>

#include "ops/fact.h"
#include "platform/fork_guard.h"

namespace infer {

// The latest inputs for which a Run had to plan or to allocate, so that another thread can prepare
// the session's next model for them. No other Run comes here.
class MetShapes {
 public:
  using Inputs = std::vector<Fact>;

  void Add(Inputs inputs) {
    constexpr size_t kMost = 32;
    const ForkGuard fork_guard;
    const std::scoped_lock lock(mutex_);
    std::erase_if(met_, [&](const Inputs& old) {
      return std::ranges::equal(old, inputs, {}, &Fact::shape, &Fact::shape);
    });
    if (met_.size() == kMost) met_.pop_front();
    met_.push_back(std::move(inputs));
  }

  std::deque<Inputs> List() {
    const ForkGuard fork_guard;
    const std::scoped_lock lock(mutex_);
    return met_;
  }

 private:
  std::mutex mutex_;
  std::deque<Inputs> met_;
};

}  // namespace infer

#endif  // INFER_RUNTIME_MET_SHAPES_H_
