#ifndef INFER_INCLUDE_INFER_METADATA_H_
#define INFER_INCLUDE_INFER_METADATA_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "infer/port.h"

namespace infer {

// What a file says about its model. The texts are the file's own bytes, and empty if it has none.
struct Metadata {
  std::string producer;
  std::string producer_version;
  // ONNX's metadata_props, where OCR and speech models keep their vocabularies.
  std::map<std::string, std::string, std::less<>> properties;
  // These are ONNX's too.
  std::string description;
  std::string domain;
  int64_t version = 0;
  std::string graph_name;
  std::string graph_description;
  // The inputs that have a default value. Each is a constant, unless LoadOptions::inputs names it.
  std::vector<PortInfo> optional_inputs;
};

}  // namespace infer

#endif  // INFER_INCLUDE_INFER_METADATA_H_
