#include "base/errors.h"

#include <exception>
#include <new>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "base/printable.h"

namespace infer {

void Piece::AppendTo(std::string& out) const {
  switch (kind_) {
    case Kind::kText:
      out += text_;
      return;
    case Kind::kSigned:
      absl::StrAppend(&out, integer_);
      return;
    case Kind::kUnsigned:
      absl::StrAppend(&out, static_cast<uint64_t>(integer_));
      return;
    case Kind::kReal:
      absl::StrAppend(&out, real_);
      return;
    case Kind::kShape:
      out += ToString(*shape_);
      return;
  }
}

std::string JoinPieces(std::initializer_list<Piece> pieces) {
  std::string text;
  for (const Piece& piece : pieces) piece.AppendTo(text);
  return text;
}

absl::Status MakeError(absl::StatusCode code, std::initializer_list<Piece> pieces) {
  return {code, Printable(JoinPieces(pieces))};  // Names from a model may hold anything.
}

absl::Status Annotate(const absl::Status& status, std::string_view context) {
  if (status.ok() || context.empty()) return status;
  return MakeError(status.code(), {context, ": ", std::string(status.message())});
}

absl::Status CurrentException() {
  try {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      return Exhausted("out of memory");
    } catch (const std::length_error& error) {
      return Exhausted("out of memory: ", error.what());
    } catch (const std::exception& error) {
      return Internal("exception: ", error.what());
    } catch (...) {
      return Internal("an exception of an unknown type");
    }
  } catch (...) {
    return {absl::StatusCode::kResourceExhausted, ""};  // An empty message needs no memory.
  }
}

}  // namespace infer
