#ifndef INFER_SRC_OPS_TEXT_STRING_MAP_H_
#define INFER_SRC_OPS_TEXT_STRING_MAP_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "ops/op.h"
#include "ops/text/regex.h"

namespace infer::op {

// What a StringMap can compute. Each takes one string and gives one, unless it says otherwise.
namespace text {

// (a, b): bool.
struct Equal {
  static constexpr std::string_view kName = "Equal";
};

// (condition, a, b).
struct Choose {
  static constexpr std::string_view kName = "Choose";
};

// (parts...).
struct Join {
  static constexpr std::string_view kName = "Join";
  std::string separator;
  INFER_FIELDS(separator)
};

// An i64, in bytes or in the characters of UTF-8.
struct Length {
  static constexpr std::string_view kName = "Length";
  bool utf8 = false;
  INFER_FIELDS(utf8)
};

// Without `utf8`, only ASCII letters change.
struct ChangeCase {
  static constexpr std::string_view kName = "ChangeCase";
  bool upper = false;
  bool utf8 = false;
  bool one_to_one = false;  // Each character maps to one, whatever is around it: ß stays.
  INFER_FIELDS(upper, utf8, one_to_one)
};

// Takes ASCII white space off both ends.
struct Strip {
  static constexpr std::string_view kName = "Strip";
};

// (x, i64 start, i64 length). A negative start counts from the end, and one outside the string
// fails the Run. A length that is negative or too large takes the rest.
struct Substring {
  static constexpr std::string_view kName = "Substring";
  bool utf8 = false;
  INFER_FIELDS(utf8)
};

// A bool: whether the whole string matches.
struct Matches {
  static constexpr std::string_view kName = "Matches";
  Regex regex;
  INFER_FIELDS(regex)
};

struct Replace {
  static constexpr std::string_view kName = "Replace";
  Regex regex;
  std::string rewrite;
  bool all = true;
  INFER_FIELDS(regex, rewrite, all)
};

// Both have the alphabet for URLs, with - and _.
struct ToBase64 {
  static constexpr std::string_view kName = "ToBase64";
  bool pad = false;
  INFER_FIELDS(pad)
};
struct FromBase64 {
  static constexpr std::string_view kName = "FromBase64";
};

// A u64.
struct Hash {
  enum class Kind : uint8_t {
    kFingerprint,  // FarmHash's Fingerprint64.
    kMurmur,       // MurmurHash64A, seeded by the first key.
    kSip,          // SipHash-2-4.
  };
  static constexpr std::string_view kName = "Hash";
  Kind kind = Kind::kFingerprint;
  std::array<uint64_t, 2> key = {};
  INFER_FIELDS(kind, key)
};

// (number): as printf writes it. The format has one conversion that fits the type.
struct Format {
  static constexpr std::string_view kName = "Format";
  std::string format;
  INFER_FIELDS(format)
};

// An integer or a real. What is none, or does not fit, fails the Run.
struct Parse {
  static constexpr std::string_view kName = "Parse";
  ElementType to = ElementType::kF32;
  INFER_FIELDS(to)
};

// (i32 code point): its UTF-8. One that does not exist fails the Run.
struct Encode {
  static constexpr std::string_view kName = "Encode";
};

}  // namespace text

// (operands...), broadcast as in NumPy: a function of strings, element by element.
struct StringMap {
  static constexpr std::string_view kName = "StringMap";
  static constexpr Arity kArity = {1, Arity::kMany};
  static constexpr bool kTakesStrings = true;

  using Function =
      std::variant<text::Equal, text::Choose, text::Join, text::Length, text::ChangeCase,
                   text::Strip, text::Substring, text::Matches, text::Replace, text::ToBase64,
                   text::FromBase64, text::Hash, text::Format, text::Parse, text::Encode>;

  Function function;
  INFER_FIELDS(function)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x [n], i64 starts [runs + 1]): for each run, the strings from its start to the next, joined.
// x may also be u8, whose bytes are joined with no separator.
struct JoinRuns {
  static constexpr std::string_view kName = "JoinRuns";
  static constexpr Arity kArity = {2};
  static constexpr bool kTakesStrings = true;

  std::string separator;
  INFER_FIELDS(separator)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {{in[1].dims()[0] - 1}}; }
};

// (x): for each string, how many are less than it, byte by byte. They are i64, and sort as it does.
struct RankStrings {
  static constexpr std::string_view kName = "RankStrings";
  static constexpr Arity kArity = {1};
  static constexpr bool kTakesStrings = true;

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {in[0].dims()}; }
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_TEXT_STRING_MAP_H_
