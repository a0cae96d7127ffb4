#ifndef INFER_KERNELS_CODECS_UTF8_H_
#define INFER_KERNELS_CODECS_UTF8_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace infer::codecs {

// Takes one character off the front of a text that is not empty. Gives -1 for bytes that are none,
// and then takes the longest run that could have begun one, as Unicode recommends.
int32_t TakeCodePoint(std::string_view& text);

// False for a surrogate, and for a number outside Unicode.
bool AppendCodePoint(int32_t point, std::string& text);

// Appends a text, with U+FFFD for each such run.
void AppendMended(std::string_view given, std::string& text);

}  // namespace infer::codecs

#endif  // INFER_KERNELS_CODECS_UTF8_H_
