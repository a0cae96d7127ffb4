#ifndef INFER_PYTHON_NATIVE_INTERRUPTS_H_
#define INFER_PYTHON_NATIVE_INTERRUPTS_H_

#include "absl/status/status.h"
#include "python/native/module.h"

// Python's handler of Ctrl-C only leaves a note for the interpreter. While that is the handler in
// place, one of ours comes before it, and cancels what the main thread is running.

namespace infer::python {

// Make one under the GIL. It does nothing on another thread than the main one.
class CancelOnInterrupt {
 public:
  CancelOnInterrupt();
  ~CancelOnInterrupt();
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;

  // From now on Ctrl-C calls its Cancel, which must be fit for a signal handler. It needs no GIL.
  template <typename T>
  void Watch(T& target) {
    Watch(&target, [](void* object) { static_cast<T*>(object)->Cancel(); });
  }

 private:
  void Watch(void* target, void (*cancel)(void*));

  bool is_active_;
};

// Check, but a call that Ctrl-C cancelled raises KeyboardInterrupt. It needs the GIL.
inline void CheckInterrupted(const absl::Status& status) {
  if (status.ok()) return;
  if (PyErr_CheckSignals() < 0) throw nb::python_error();
  Raise(status);
}

}  // namespace infer::python

#endif  // INFER_PYTHON_NATIVE_INTERRUPTS_H_
