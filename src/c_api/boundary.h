#ifndef INFER_SRC_C_API_BOUNDARY_H_
#define INFER_SRC_C_API_BOUNDARY_H_

// What every function of the C API does with its arguments and its status.

#include <initializer_list>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/errors.h"
#include "infer/c_api.h"
#include "infer/model.h"
#include "infer/session_options.h"

// GCC does not carry the header's visibility over to a definition inside a namespace. The static
// library has it hidden, so that a plug-in exports none of it.
#ifdef INFER_HIDDEN_API
#define INFER_BEGIN_C_API _Pragma("GCC visibility push(hidden)")
#else
#define INFER_BEGIN_C_API _Pragma("GCC visibility push(default)")
#endif

struct infer_model {
  infer::Model model;
};

struct infer_load_options : infer::LoadOptions {};
struct infer_session_options : infer::SessionOptions {};

namespace infer::c {

// Null for OK. It gives an error even when no memory is left.
infer_error* ToError(const absl::Status& status);

// The other way. It frees the error.
absl::Status ToStatus(infer_error* error);

absl::Status NullArgument(std::string_view function);

// Calls `body` unless one of `needed` is null, and lets no exception out.
template <typename Body>
infer_error* Call(const char* function, std::initializer_list<const void*> needed, Body body) {
  const absl::Status status = Guarded([&]() -> absl::Status {
    for (const void* pointer : needed) {
      if (pointer == nullptr) return NullArgument(function);
    }
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return absl::OkStatus();
    } else {
      return body();
    }
  });
  return status.ok() ? nullptr : ToError(status);
}

// The C constants are the values of the C++ enumerations, of which `last` is the greatest.
template <typename Enum>
absl::StatusOr<Enum> ToEnum(int32_t value, Enum last, std::string_view c_type) {
  if (value >= 0 && value <= static_cast<int32_t>(last)) return static_cast<Enum>(value);
  return Invalid(value, " is not an ", c_type);
}

static_assert(INFER_STRING == static_cast<int>(ElementType::kString) &&
              sizeof(infer_string) == SizeOf(ElementType::kString) &&
              INFER_BACKEND_REFERENCE == static_cast<int>(Backend::kReference) &&
              INFER_PRECISION_I8 == static_cast<int>(Precision::kI8));

inline absl::StatusOr<ElementType> ToType(infer_type type) {
  return ToEnum(type, ElementType::kString, "infer_type");
}

// The caller's elements as C++ has them. Strings are laid out differently, and go into `views`.
absl::StatusOr<const void*> ToElements(ElementType type, const void* data, size_t size,
                                       std::vector<std::string_view>& views);

absl::StatusOr<Shape> ToShape(const int64_t* dims, int32_t rank);
absl::StatusOr<Tensor> ToTensor(infer_type type, const void* data, size_t size,
                                const int64_t* shape, int32_t rank);

// Calls use(type, shape), where the shape is null if none is given.
template <typename Use>
absl::Status WithTypeAndShape(infer_type type, const int64_t* dims, int32_t rank, Use use) {
  INFER_ASSIGN_OR_RETURN(const ElementType element, ToType(type));
  if (rank == INFER_NO_SHAPE) return use(element, nullptr);
  INFER_ASSIGN_OR_RETURN(const Shape shape, ToShape(dims, rank));
  return use(element, &shape);
}

// A copy.
inline absl::StatusOr<Tensor> ToTensor(const infer_tensor& view) {
  return ToTensor(view.type, view.data, view.size, view.shape, view.rank);
}

// Of a TensorView or a MutableTensorView.
template <typename View>
infer_tensor ToView(const View& view) {
  return {static_cast<infer_type>(view.type), static_cast<int32_t>(view.shape.size()),
          view.shape.data(), const_cast<void*>(view.data), view.size};
}

inline infer_port ToPort(const PortInfo& info) {
  return {info.name.c_str(), static_cast<infer_type>(info.type),
          info.shape ? info.shape->rank() : INFER_NO_SHAPE,
          info.shape ? info.shape->data() : nullptr};
}

}  // namespace infer::c

#endif  // INFER_SRC_C_API_BOUNDARY_H_
