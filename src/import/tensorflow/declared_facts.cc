// What a FlatGraph's attributes say of its tensors, without translating it.

#include <algorithm>
#include <span>
#include <utility>

#include "import/tensorflow/flat_graph.h"

namespace infer::tf {
namespace {

// The types that no attribute gives.
constexpr std::pair<std::string_view, DataType> kFixedTypes[] = {
    {"AsString", kDtString},
    {"DecodeAndCropJpeg", kDtUint8},
    {"DecodeBase64", kDtString},
    {"DecodeBmp", kDtUint8},
    {"DecodeGif", kDtUint8},
    {"DecodeJpeg", kDtUint8},
    {"EncodeJpeg", kDtString},
    {"EncodePng", kDtString},
    {"Equal", kDtBool},
    {"Greater", kDtBool},
    {"GreaterEqual", kDtBool},
    {"Less", kDtBool},
    {"LessEqual", kDtBool},
    {"LogicalAnd", kDtBool},
    {"LogicalNot", kDtBool},
    {"LogicalOr", kDtBool},
    {"NotEqual", kDtBool},
    {"ReadFile", kDtString},
    {"ReduceJoin", kDtString},
    {"ResizeBicubic", kDtFloat},
    {"ResizeBilinear", kDtFloat},
    {"StringJoin", kDtString},
    {"StringLower", kDtString},
    {"Where", kDtInt64},
    {"CropAndResize", kDtFloat},
    {"ResizeArea", kDtFloat},
    {"Rank", kDtInt32},
    {"All", kDtBool},
    {"Any", kDtBool},
    {"Mfcc", kDtFloat},
    {"AudioSpectrogram", kDtFloat},
    {"StringToHashBucketFast", kDtInt64},
    {"StringToHashBucket", kDtInt64},
    {"StringToHashBucketStrong", kDtInt64},
    {"StringLength", kDtInt32},
    {"EncodeBase64", kDtString},
    {"Substr", kDtString},
    {"StringStrip", kDtString},
    {"StringUpper", kDtString},
    {"StaticRegexReplace", kDtString},
};

// The defaults of type attributes, which a file may leave out.
constexpr std::pair<std::string_view, DataType> kUsualTypes[] = {
    {"ArgMax", kDtInt64},    {"ArgMin", kDtInt64}, {"DecodeImage", kDtUint8},
    {"DecodePng", kDtUint8}, {"Shape", kDtInt32},  {"ShapeN", kDtInt32},
    {"Size", kDtInt32},      {"Angle", kDtFloat},  {"ComplexAbs", kDtFloat},
    {"Real", kDtFloat},      {"Imag", kDtFloat},   {"Complex", kDtComplex64},
};

DataType TypeListedFor(std::span<const std::pair<std::string_view, DataType>> list,
                       std::string_view op) {
  const auto found = std::ranges::find_if(list, [&](const auto& row) { return row.first == op; });
  return found == list.end() ? kDtUnknown : found->second;
}

}  // namespace

DataType FlatGraph::TypeOf(Edge edge) const {
  const FlatNode& node = nodes_[edge.node];
  if (const DataType fixed = TypeListedFor(kFixedTypes, node.op)) return fixed;
  if (node.op.find("FFT") != std::string_view::npos)
    return node.op.starts_with("IRFFT") ? kDtFloat : kDtComplex64;
  if (node.op.starts_with("TopK") && edge.output == 1) return node.def->Int("index_type", kDtInt32);
  int64_t output = std::max(node.part, edge.output);
  if (node.op.starts_with("Parse") && node.op.find("Example") != std::string_view::npos) {
    // Indices, values and shapes of the sparse features come before the dense ones.
    output -= 3 * std::ssize(node.def->attr("sparse_types").ints);
    const auto& dense = node.def->attr("Tdense").ints;
    return output >= 0 && output < std::ssize(dense) ? dense[output] : kDtUnknown;
  }
  const DataType usual = TypeListedFor(kUsualTypes, node.op);
  for (const std::string_view key :
       {"dtype", "DstT", "out_type", "output_type", "Tout", "component_types", "output_types",
        "element_dtype", "Tparams", "T", "Tidx"}) {
    const std::vector<int64_t>& types = node.def->attr(key).ints;
    if (key == "T" && usual != kDtUnknown) break;
    if (!types.empty()) return types[output < std::ssize(types) ? output : 0];
  }
  return usual;
}

PartialShape FlatGraph::DeclaredShape(Edge edge) const {
  const FlatNode& node = nodes_[edge.node];
  if (const auto& shape = node.def->attr("shape").shapes;
      node.op.starts_with("Placeholder") && !shape.empty() && shape[0]) {
    // Until this version, no dimensions meant an unknown rank.
    constexpr int64_t kScalarPlaceholders = 22;
    if (!shape[0]->empty() || version_ >= kScalarPlaceholders) return shape[0];
  }
  const auto& shapes = node.def->attr("_output_shapes").shapes;
  const int output = std::max(node.part, edge.output);
  return output < std::ssize(shapes) ? shapes[output] : std::nullopt;
}

}  // namespace infer::tf
