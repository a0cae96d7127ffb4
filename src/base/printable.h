#ifndef INFER_SRC_BASE_PRINTABLE_H_
#define INFER_SRC_BASE_PRINTABLE_H_

#include <string>
#include <string_view>

namespace infer {

// With \xNN for each byte of whatever a terminal or a log would act on: control characters, line
// breaks and changes of direction. Doing it twice changes nothing more.
std::string Printable(std::string_view text);

}  // namespace infer

#endif  // INFER_SRC_BASE_PRINTABLE_H_
