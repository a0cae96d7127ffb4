#include "import/kit/name_list.h"

#include <algorithm>

namespace infer {

std::vector<std::string_view> WordsOf(std::string_view names) {
  std::vector<std::string_view> words;
  while (!names.empty()) {
    words.push_back(names.substr(0, names.find(' ')));
    names.remove_prefix(std::min(names.size(), words.back().size() + 1));
  }
  return words;
}

bool IsOneOf(std::string_view name, std::string_view names) {
  return std::ranges::count(WordsOf(names), name) > 0;
}

}  // namespace infer
