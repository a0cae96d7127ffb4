#ifndef INFER_SRC_IMPORT_KIT_MISTAKEN_FILES_H_
#define INFER_SRC_IMPORT_KIT_MISTAKEN_FILES_H_

#include <string_view>

namespace infer {

// What a file that begins with `head` is, if it is of a kind that people mistake for a model that
// libinfer reads, with what to do about it. Empty otherwise.
std::string_view DescribeMistakenFile(std::string_view head);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_MISTAKEN_FILES_H_
