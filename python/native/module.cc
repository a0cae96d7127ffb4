#include "python/native/module.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <string>
#include <vector>

#include "cli/dispatch.h"
#include "infer/system_info.h"

namespace infer::python {
namespace {

struct StatusError : std::exception {
  explicit StatusError(absl::Status failure)
      : status(std::move(failure)), message(status.message()) {}
  const char* what() const noexcept override { return message.c_str(); }
  absl::Status status;
  std::string message;
};

void Translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const StatusError& error) {
    const nb::object raised =
        nb::module_::import_("libinfer._errors")
            .attr("error_for")(absl::StatusCodeToString(error.status.code()), Text(error.message));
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

int Command(const std::vector<nb::bytes>& arguments) {
  std::vector<std::string> words;
  std::vector<char*> pointers;
  words.reserve(arguments.size());
  pointers.reserve(arguments.size() + 1);
  for (const nb::bytes& argument : arguments)
    pointers.push_back(words.emplace_back(argument.c_str()).data());
  pointers.push_back(nullptr);
  return cli::Main(static_cast<int>(words.size()), pointers.data());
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
  module.def("command", infer::python::Command);
  infer::python::DefineArrays();
  infer::python::DefineModel(module);
  infer::python::DefineGraphBuilder(module);
  infer::python::DefineSession(module);
  infer::python::DefineConcurrentSession(module);
  infer::python::DefineBatcher(module);
  infer::python::DefineDecoder(module);
}
