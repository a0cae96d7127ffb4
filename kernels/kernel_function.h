#ifndef INFER_KERNELS_KERNEL_FUNCTION_H_
#define INFER_KERNELS_KERNEL_FUNCTION_H_

#include <memory>
#include <memory_resource>
#include <utility>

#include "kernels/kernel.h"

namespace infer {

template <typename Signature>
class KernelFunction;

// As std::function, but it only moves, and what it captures lies in a request's memory.
template <typename Result, typename... Arguments>
class KernelFunction<Result(Arguments...)> {
 public:
  template <typename Body>
  KernelFunction(std::pmr::memory_resource* memory, Body body)
      : held_(new(memory) Holding<Body>(std::move(body))) {}

  Result operator()(Arguments... arguments) const { return held_->Invoke(arguments...); }

 private:
  struct Held : KernelPart {
    virtual ~Held() = default;
    virtual Result Invoke(Arguments... arguments) const = 0;
  };

  template <typename Body>
  struct Holding final : Held {
    explicit Holding(Body given) : body(std::move(given)) {}
    Result Invoke(Arguments... arguments) const override { return body(arguments...); }

    Body body;
  };

  std::unique_ptr<Held> held_;
};

}  // namespace infer

#endif  // INFER_KERNELS_KERNEL_FUNCTION_H_
