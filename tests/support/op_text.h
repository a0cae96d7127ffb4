#ifndef INFER_TESTS_SUPPORT_OP_TEXT_H_
#define INFER_TESTS_SUPPORT_OP_TEXT_H_

#include <string>
#include <string_view>
#include <vector>

#include "ops/fact.h"

namespace infer::test {

// "f32[2,?]" or "f32[...]", as ToString prints them; or with values, "f32[2] 1 nan". Too few values
// repeat, and "0.." counts on from there.
Fact ParseFact(std::string_view text);

// Owns the facts of a node's operands or results.
class FactSet {
 public:
  explicit FactSet(std::vector<Fact> facts);
  // An empty text is an operand that is left out.
  explicit FactSet(const std::vector<std::string>& texts);
  FactSet(const FactSet&) = delete;
  FactSet& operator=(const FactSet&) = delete;

  Facts facts() const { return {pointers_}; }

 private:
  std::vector<Fact> facts_;
  std::vector<const Fact*> pointers_;
};

}  // namespace infer::test

#endif  // INFER_TESTS_SUPPORT_OP_TEXT_H_
