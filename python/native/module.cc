#include "python/native/module.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <exception>

#include "infer/system_info.h"

namespace infer::python {
namespace {

struct StatusError : std::exception {
  explicit StatusError(absl::Status failure) : status(std::move(failure)) {}
  absl::Status status;
};

void Translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const StatusError& error) {
    const auto message = error.status.message();
    const nb::object raised = nb::module_::import_("libinfer._errors")
                                  .attr("error_for")(absl::StatusCodeToString(error.status.code()),
                                                     Text({message.data(), message.size()}));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

nb::tuple SystemFacts() {
  const SystemInfo info = GetSystemInfo();
  nb::list backends;
  for (const Backend backend : info.backends) backends.append(Text(NameOf(backend)));
  return nb::make_tuple(info.version, info.cpu_budget, Text(info.cpu_budget_source), info.threads,
                        Text(info.instruction_set), nb::tuple(backends));
}

}  // namespace

nb::str Text(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

Port PortOf(nb::handle key) {
  if (int64_t index = 0; !nb::isinstance<nb::str>(key) && nb::try_cast(key, index)) return index;
  if (std::string_view name; nb::try_cast(key, name)) return name;
  throw nb::type_error("an input or output is given by its name or its position");
}

void Raise(absl::Status status) { throw StatusError(std::move(status)); }

}  // namespace infer::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  // A session that a daemon thread holds at exit is no leak of ours.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(infer::python::Translate);
  module.def("system_facts", infer::python::SystemFacts);
  infer::python::DefineModel(module);
  infer::python::DefineGraphBuilder(module);
  infer::python::DefineSession(module);
  infer::python::DefineDecoder(module);
}
