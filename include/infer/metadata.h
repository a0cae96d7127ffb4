#ifndef INFER_INCLUDE_INFER_METADATA_H_
#define INFER_INCLUDE_INFER_METADATA_H_

#include <functional>
#include <map>
#include <string>

namespace infer {

// What a file says about its model. The texts are the file's own bytes, and empty if it has none.
struct Metadata {
  std::string producer;
  std::string producer_version;
  // ONNX's metadata_props, where OCR and speech models keep their vocabularies.
  std::map<std::string, std::string, std::less<>> properties;
};

}  // namespace infer

#endif  // INFER_INCLUDE_INFER_METADATA_H_
