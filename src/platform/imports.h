#ifndef INFER_PLATFORM_IMPORTS_H_
#define INFER_PLATFORM_IMPORTS_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "base/errors.h"

namespace infer {

// Fills a table of functions from a library that is loaded on first use, so that a program that
// never calls it neither maps nor starts it.
class Imports {
 public:
  // Leaves the calling thread's affinity as it was, though an OpenMP runtime that comes with the
  // library may pin the thread that loads it.
  static absl::StatusOr<Imports> From(const char* file);

  // kResourceExhausted unless the library is there already, or there is memory to load it.
  static absl::Status CheckRoomFor(const char* file);

  // Null if the library lacks it, which status() then reports.
  void* Find(const char* symbol);
  // The definition that the library itself calls: the program's, if it has one.
  void* FindAsLinked(const char* symbol);

  const absl::Status& status() const { return status_; }
  // Whether the program had the library already, and so may use it too.
  bool was_loaded() const { return was_loaded_; }

  // The path and size of the file that defines `symbol`, to tell apart builds with no version.
  std::string FileOf(const char* symbol);

 private:
  Imports(const char* file, void* library, bool was_loaded)
      : file_(file), library_(library), was_loaded_(was_loaded) {}

  const char* file_;
  void* library_;
  bool was_loaded_;
  absl::Status status_;
};

// The process's one `Table` of functions from `file`, filled and started by the first call. It is
// never destroyed, since a session may outlive any static.
template <typename Table>
const absl::StatusOr<Table>& ImportOnce(const char* file, absl::Status (*start)(Table&)) {
  const auto fill = [&]() -> absl::StatusOr<Table> {
    INFER_ASSIGN_OR_RETURN(Imports imports, Imports::From(file));
    Table table = {std::move(imports)};
    INFER_RETURN_IF_ERROR(table.imports.status());
    INFER_RETURN_IF_ERROR(start(table));
    return table;
  };
  static const auto* const table = new absl::StatusOr<Table>(fill());
  return *table;
}

}  // namespace infer

// Declares a member named and typed after a C function, in a struct that has `Imports imports`.
// NOLINTBEGIN(bugprone-macro-parentheses): `function` is being declared.
#define INFER_IMPORT(function) \
  decltype(&::function) function = reinterpret_cast<decltype(&::function)>(imports.Find(#function))
// NOLINTEND(bugprone-macro-parentheses)

#endif  // INFER_PLATFORM_IMPORTS_H_
