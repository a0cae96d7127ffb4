#include "platform/imports.h"

#include <dlfcn.h>

#include "base/errors.h"
#include "platform/affinity.h"
#include "platform/files.h"
#include "platform/pages.h"

namespace infer {

absl::StatusOr<Imports> Imports::From(const char* file) {
  const CpuSet before = CpuSet::OfThread(0);
  const bool was_loaded = dlopen(file, RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return Unsupported(dlerror());
  if (CpuSet::OfThread(0) != before) before.ApplyToThisThread();
  return Imports(file, library, was_loaded);
}

absl::Status Imports::CheckRoomFor(const char* file) {
  constexpr size_t kRoom = size_t{160} << 20;  // Debian's oneDNN maps over 40 MB, and needs others.
  if (HasHeadroom(kRoom) || dlopen(file, RTLD_LAZY | RTLD_NOLOAD) != nullptr)
    return absl::OkStatus();
  return Exhausted("out of memory: no room to load ", file);
}

void* Imports::Find(const char* symbol) {
  void* address = dlsym(library_, symbol);
  if (address == nullptr) status_.Update(Unsupported(file_, " has no function ", symbol));
  return address;
}

void* Imports::FindAsLinked(const char* symbol) {
  void* address = dlsym(RTLD_DEFAULT, symbol);
  return address != nullptr ? address : Find(symbol);
}

std::string Imports::FileOf(const char* symbol) {
  Dl_info place = {};
  if (dladdr(Find(symbol), &place) == 0) return file_;
  const absl::StatusOr<File> file = File::Open(place.dli_fname);
  return Cat(place.dli_fname, " of ", file.ok() ? file->size() : 0, " bytes");
}

}  // namespace infer
