#ifndef INFER_SRC_IMPORT_KIT_NAME_LIST_H_
#define INFER_SRC_IMPORT_KIT_NAME_LIST_H_

#include <string_view>
#include <vector>

namespace infer {

// For lists of names that spaces separate.
std::vector<std::string_view> WordsOf(std::string_view names);
bool IsOneOf(std::string_view name, std::string_view names);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_NAME_LIST_H_
