#ifndef INFER_SRC_IMPORT_KERAS_HDF5_OBJECT_HEADER_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_OBJECT_HEADER_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "import/keras/hdf5/image.h"

namespace infer::keras::hdf5 {

enum class MessageType : uint16_t {
  kDataspace = 0x01,
  kLinkInfo = 0x02,
  kDatatype = 0x03,
  kFillValue = 0x05,
  kLink = 0x06,
  kExternalFiles = 0x07,
  kLayout = 0x08,
  kFilters = 0x0b,
  kAttribute = 0x0c,
  kSharedMessageTable = 0x0f,
  kContinuation = 0x10,
  kSymbolTable = 0x11,
  kAttributeInfo = 0x15,
};

struct HeaderMessage {
  MessageType type;
  bool shared;  // Then the bytes only say where the message is.
  std::string_view bytes;
};

// The messages that describe a group, a dataset or a named type.
class ObjectHeader {
 public:
  ObjectHeader(Image& image, uint64_t address);

  const std::vector<HeaderMessage>& messages() const { return messages_; }
  // The first of that type.
  const HeaderMessage* Find(MessageType type) const;

 private:
  std::vector<HeaderMessage> messages_;
};

}  // namespace infer::keras::hdf5

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_OBJECT_HEADER_H_
