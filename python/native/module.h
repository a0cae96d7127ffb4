#ifndef INFER_PYTHON_NATIVE_MODULE_H_
#define INFER_PYTHON_NATIVE_MODULE_H_

// What the parts of libinfer._native share. python/libinfer wraps it in the package's API.

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <span>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "infer/port.h"

namespace infer::python {

namespace nb = nanobind;

// Names and messages quote model files, so they need not be UTF-8.
nb::str Text(std::string_view text);

// A name or a position. It borrows from `key`.
Port PortOf(nb::handle key);
// As libinfer.Port takes them.
nb::list Describe(std::span<const PortInfo> ports);

// Throws the status, which reaches Python as a libinfer.Error. It needs no GIL.
[[noreturn]] void Raise(absl::Status status);

inline void Check(absl::Status status) {
  if (!status.ok()) Raise(std::move(status));
}

template <typename T>
T Check(absl::StatusOr<T> result) {
  if (!result.ok()) Raise(result.status());
  return *std::move(result);
}

// Once the interpreter is exiting, Python before 3.14 ends a daemon thread that asks for the GIL by
// unwinding it, which aborts in C++ code. So such a thread sleeps until the process is gone.
template <typename Body>
auto UnlessExiting(Body body) -> decltype(body()) {
  try {
    return body();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

// Other threads run Python code while it lives.
class WithoutGil {
 public:
  WithoutGil() = default;
  ~WithoutGil() {
    UnlessExiting([&] { PyEval_RestoreThread(thread_); });
  }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

void DefineArrays();
void DefineModel(nb::module_& module);
void DefineGraphBuilder(nb::module_& module);
void DefineSession(nb::module_& module);
void DefineConcurrentSession(nb::module_& module);
void DefineBatcher(nb::module_& module);
void DefineDecoder(nb::module_& module);

}  // namespace infer::python

#endif  // INFER_PYTHON_NATIVE_MODULE_H_
