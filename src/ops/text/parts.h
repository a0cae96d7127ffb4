#ifndef INFER_SRC_OPS_TEXT_PARTS_H_
#define INFER_SRC_OPS_TEXT_PARTS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "ops/op.h"
#include "ops/text/regex.h"

// Taking strings apart. How many parts there are depends on the data, so one op counts them, and
// another takes them.
namespace infer::op {
namespace text {

// The strings between separators.
struct Tokens {
  enum class At : uint8_t { kSeparator, kAnyOfItsBytes, kWhiteSpace, kEveryByte };
  static constexpr std::string_view kName = "Tokens";
  At at = At::kSeparator;
  std::string separator;
  bool skip_empty = false;
  bool none_in_empty = false;  // The empty string has no token, and not one that is empty.
  int64_t most_cuts = -1;      // Negative for any number.
  INFER_FIELDS(at, separator, skip_empty, none_in_empty, most_cuts)
};

// The matches that are not empty, or with `between` what lies between them.
struct RegexTokens {
  static constexpr std::string_view kName = "RegexTokens";
  Regex regex;
  bool between = false;
  // Tokens with fewer characters of UTF-8 are dropped. The search goes on inside such a match.
  int64_t shortest = 0;
  INFER_FIELDS(regex, between, shortest)
};

// The fields of one line of CSV. One in quotes comes without them, but with those inside still
// doubled.
struct CsvFields {
  static constexpr std::string_view kName = "CsvFields";
  std::string delimiter = ",";  // Any one of these bytes.
  bool quotes = true;
  int64_t most = -1;  // What follows so many is not read. Negative for any number.
  INFER_FIELDS(delimiter, quotes, most)
};

// As u8.
struct Bytes {
  static constexpr std::string_view kName = "Bytes";
};

// Those of UTF-8, as i32.
struct CodePoints {
  enum class Errors : uint8_t { kFail, kReplace, kDrop };
  static constexpr std::string_view kName = "CodePoints";
  Errors errors = Errors::kReplace;
  int32_t replacement = 0xfffd;
  bool controls_are_errors = false;
  bool offsets = false;  // In place of each, the position of its first byte.
  INFER_FIELDS(errors, replacement, controls_are_errors, offsets)
};

// The list in a tf.train.Feature: i64, f32 or strings. Another kind of list fails the Run.
struct FeatureValues {
  static constexpr std::string_view kName = "FeatureValues";
  ElementType type = ElementType::kF32;
  INFER_FIELDS(type)
};

// The Features of a tf.train.FeatureList.
struct FeatureSteps {
  static constexpr std::string_view kName = "FeatureSteps";
};

using Parts =
    std::variant<Tokens, RegexTokens, CsvFields, Bytes, CodePoints, FeatureValues, FeatureSteps>;

}  // namespace text

// (x): how many parts each string has, as i64.
struct CountParts {
  static constexpr std::string_view kName = "CountParts";
  static constexpr Arity kArity = {1};
  static constexpr bool kTakesStrings = true;

  text::Parts parts;
  INFER_FIELDS(parts)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {in[0].dims()}; }
};

// (x, total): the parts of all the strings in turn, as [total]. Another number fails the Run.
struct TakeParts {
  static constexpr std::string_view kName = "TakeParts";
  static constexpr Arity kArity = {2};
  static constexpr uint32_t kShapeOperands = 0b10;
  static constexpr bool kTakesStrings = true;

  text::Parts parts;
  INFER_FIELDS(parts)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {in[1].elements()}; }
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_TEXT_PARTS_H_
