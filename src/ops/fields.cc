#include "ops/fields.h"

#include <array>
#include <charconv>

namespace infer {

void AppendFloat(std::string& text, float value) {
  std::array<char, 32> digits = {};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

}  // namespace infer
