#include "c_api/boundary.h"

#include <memory>
#include <span>
#include <string>

struct infer_error {
  infer_code code;
  std::string message;
};

namespace infer::c {
namespace {

// Its message is short enough to need no heap. It is made when the library loads, since registering
// its destructor may allocate.
infer_error out_of_memory = {INFER_RESOURCE_EXHAUSTED, "out of memory"};

}  // namespace

infer_error* ToError(const absl::Status& status) {
  if (status.ok()) return nullptr;
  try {
    return new infer_error{status.raw_code(), std::string(status.message())};
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  }
}

absl::Status ToStatus(infer_error* error) {
  if (error == nullptr) return absl::OkStatus();
  const std::unique_ptr<infer_error, void (*)(infer_error*)> owned(error, infer_error_free);
  return {static_cast<absl::StatusCode>(error->code), error->message};
}

absl::Status NullArgument(std::string_view function) {
  return Invalid(function, " was given NULL where it needs a pointer");
}

absl::StatusOr<const void*> ToElements(ElementType type, const void* data, size_t size,
                                       std::vector<std::string_view>& views) {
  if (type != ElementType::kString || data == nullptr) return data;
  views.reserve(size);
  for (const infer_string& text : std::span(static_cast<const infer_string*>(data), size)) {
    if (text.data == nullptr && text.size > 0) return Invalid("string ", views.size(), " is NULL");
    views.emplace_back(text.data, text.size);
  }
  return views.data();
}

absl::StatusOr<Tensor> ToTensor(infer_type type, const void* data, size_t size,
                                const int64_t* shape, int32_t rank) {
  INFER_ASSIGN_OR_RETURN(const ElementType element, ToType(type));
  INFER_ASSIGN_OR_RETURN(const Shape dims, ToShape(shape, rank));
  std::vector<std::string_view> views;
  INFER_ASSIGN_OR_RETURN(const void* elements, ToElements(element, data, size, views));
  return Tensor::Copy({element, dims, elements, size});
}

absl::StatusOr<Shape> ToShape(const int64_t* dims, int32_t rank) {
  if (rank < 0) return Invalid("a shape cannot have rank ", rank);
  if (dims == nullptr && rank > 0) return Invalid("the shape is NULL, but its rank is ", rank);
  return Shape(std::span(dims, rank));
}

}  // namespace infer::c

const char* infer_version() { return INFER_VERSION; }

size_t infer_type_size(infer_type type) {
  return type < INFER_BOOL || type > INFER_STRING ? 0
                                                  : SizeOf(static_cast<infer::ElementType>(type));
}

infer_code infer_error_code(const infer_error* error) { return error ? error->code : INFER_OK; }

const char* infer_error_message(const infer_error* error) {
  return error ? error->message.c_str() : "";
}

infer_error* infer_error_create(infer_code code, const char* message) {
  const auto kind = static_cast<absl::StatusCode>(code == INFER_OK ? INFER_UNKNOWN : code);
  return infer::c::Call(__func__, {message}, [&] { return absl::Status(kind, message); });
}

void infer_error_free(infer_error* error) {
  if (error != &infer::c::out_of_memory) delete error;
}
