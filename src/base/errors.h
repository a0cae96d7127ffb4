#ifndef INFER_SRC_BASE_ERRORS_H_
#define INFER_SRC_BASE_ERRORS_H_

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "infer/element_type.h"
#include "infer/shape.h"

namespace infer {

// One part of a message. Unlike absl::AlphaNum it takes std::string_view in every Abseil build, and
// shapes and element types too; it is formatted out of line to keep error paths small.
class Piece {
 public:
  Piece(const char* text) : text_(text) {}
  Piece(std::string_view text) : text_(text) {}
  Piece(const std::string& text) : text_(text) {}
  Piece(ElementType type) : text_(NameOf(type)) {}
  Piece(const Shape& shape) : kind_(Kind::kShape), shape_(&shape) {}
  Piece(double real) : kind_(Kind::kReal), real_(real) {}
  template <std::integral T>
  Piece(T integer)
      : kind_(std::is_signed_v<T> ? Kind::kSigned : Kind::kUnsigned),
        integer_(static_cast<int64_t>(integer)) {}

  void AppendTo(std::string& out) const;

 private:
  enum class Kind : uint8_t { kText, kSigned, kUnsigned, kReal, kShape };
  Kind kind_ = Kind::kText;
  union {
    std::string_view text_;
    int64_t integer_;
    double real_;
    const Shape* shape_;
  };
};

std::string JoinPieces(std::initializer_list<Piece> pieces);
[[gnu::cold]] absl::Status MakeError(absl::StatusCode code, std::initializer_list<Piece> pieces);

template <typename... Parts>
std::string Cat(const Parts&... parts) {
  return JoinPieces({parts...});
}

// The model, file or argument is wrong.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return MakeError(absl::StatusCode::kInvalidArgument, {parts...});
}

// It is valid, but libinfer lacks it.
template <typename... Parts>
absl::Status Unsupported(const Parts&... parts) {
  return MakeError(absl::StatusCode::kUnimplemented, {parts...});
}

// A limit was passed, or memory ran out.
template <typename... Parts>
absl::Status Exhausted(const Parts&... parts) {
  return MakeError(absl::StatusCode::kResourceExhausted, {parts...});
}

template <typename... Parts>
absl::Status NotFound(const Parts&... parts) {
  return MakeError(absl::StatusCode::kNotFound, {parts...});
}

// The call is right, but not now.
template <typename... Parts>
absl::Status NotReady(const Parts&... parts) {
  return MakeError(absl::StatusCode::kFailedPrecondition, {parts...});
}

// A fault in libinfer itself.
template <typename... Parts>
absl::Status Internal(const Parts&... parts) {
  return MakeError(absl::StatusCode::kInternal, {parts...});
}

// The same code, with "context: " before the message.
absl::Status Annotate(const absl::Status& status, std::string_view context);

// The exception being handled, as a status. Call it only inside a catch block.
absl::Status CurrentException();

// Calls `body`, which returns a Status or a StatusOr, and lets no exception out. Every public
// function that can allocate goes through this.
template <typename Body>
auto Guarded(Body&& body) -> decltype(body()) {
  try {
    return std::forward<Body>(body)();
  } catch (...) {
    return CurrentException();
  }
}

}  // namespace infer

#define INFER_RETURN_IF_ERROR(expression)                                          \
  do {                                                                             \
    if (absl::Status infer_status = (expression); !infer_status.ok()) [[unlikely]] \
      return infer_status;                                                         \
  } while (false)

#define INFER_PASTE_INNER(a, b) a##b
#define INFER_PASTE(a, b) INFER_PASTE_INNER(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define INFER_ASSIGN_OR_RETURN_VIA(result, target, ...) \
  auto result = (__VA_ARGS__);                          \
  if (!result.ok()) [[unlikely]]                        \
    return std::move(result).status();                  \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define INFER_ASSIGN_OR_RETURN(target, ...) \
  INFER_ASSIGN_OR_RETURN_VIA(INFER_PASTE(infer_result_, __LINE__), target, __VA_ARGS__)

#endif  // INFER_SRC_BASE_ERRORS_H_
