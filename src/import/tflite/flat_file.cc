#include "import/tflite/flat_file.h"

#include <algorithm>
#include <vector>

#include "base/errors.h"
#include "import/kit/name_list.h"

namespace infer::tflite {
namespace {

constexpr int kCustomCode = 32;

// By code.
constexpr std::string_view kBuiltinNames =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE "
    "EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D "
    "LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 "
    "RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS "
    "SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER "
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE "
    "UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT "
    "LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG "
    "PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE "
    "EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD "
    "REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV "
    "REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU "
    "SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE "
    "RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE "
    "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM "
    "BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D "
    "IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL "
    "CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS "
    "RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE "
    "RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 "
    "UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD "
    "STABLEHLO_DIVIDE STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP "
    "STABLEHLO_CONCATENATE STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE "
    "STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE "
    "STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM STABLEHLO_NEGATE "
    "STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT STABLEHLO_SELECT "
    "STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT "
    "STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA "
    "STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE "
    "STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW "
    "STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE ";

bool HasValidTables(std::string_view bytes) {
  constexpr int kDeepest = 16;
  // Tables may be shared, so this also bounds the work of those who walk them.
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(),
                                 kDeepest, static_cast<uint32_t>(bytes.size() / 4));
  return fb::VerifyModelBuffer(verifier);
}

absl::Status CheckIndex(int64_t index, int64_t count, std::string_view what) {
  if (index >= 0 && index < count) return absl::OkStatus();
  return Invalid("the file is damaged: it names ", what, " ", index, " of ", count);
}

absl::Status CheckTensors(const flatbuffers::Vector<int32_t>* list, int count, bool optional,
                          Budget& budget) {
  INFER_RETURN_IF_ERROR(budget.ChargeBytes(sizeof(int64_t) * SizeOf(list)));
  for (const int64_t index : ListOf(list)) {
    if (index != -1 || !optional) INFER_RETURN_IF_ERROR(CheckIndex(index, count, "tensor"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ElementType> ElementTypeFor(int kind) {
  using enum ElementType;
  constexpr std::pair<std::optional<ElementType>, const char*> kTypes[] = {
      {kF32, ""},    {kF16, ""},         {kI32, ""},    {kU8, ""},        {kI64, ""},
      {kString, ""}, {kBool, ""},        {kI16, ""},    {kU64, ""},       {kI8, ""},
      {kF64, ""},    {{}, "complex128"}, {kU64, ""},    {{}, "resource"}, {{}, "variant"},
      {kU32, ""},    {kU16, ""},         {kI8, ""},     {kBf16, ""},      {kI8, ""},
      {kU8, ""},     {{}, "float8"},     {{}, "float8"}};
  if (kind < 0 || kind >= std::ssize(kTypes))
    return Unsupported("tensors of type ", kind, " are not supported");
  const auto& [type, name] = kTypes[kind];
  if (type) return *type;
  return Unsupported("tensors of ", name, " type are not supported here");
}

absl::StatusOr<FlatFile> FlatFile::Open(const File& file, Budget& budget) {
  // A large file has its weights after its tables, and nothing says where those end.
  constexpr uint64_t kLarge = 256 << 20;
  const uint64_t most = std::min<uint64_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  FlatFile flat;
  flat.file_ = file;
  for (uint64_t size = most > kLarge ? kLarge / 16 : most;; size = std::min(8 * size, most)) {
    INFER_RETURN_IF_ERROR(budget.CheckBytes(size));
    std::string().swap(flat.bytes_);
    INFER_ASSIGN_OR_RETURN(flat.bytes_, file.ReadString(0, size));
    if (HasValidTables(flat.bytes_)) break;
    if (size == most)
      return Invalid("the TFLite file is cut short or damaged: its ", file.size(),
                     " bytes do not hold its tables");
  }
  constexpr uint32_t kVersion = 3;
  if (flat.model().version() != kVersion)
    return Unsupported("the TFLite file has version ", flat.model().version(),
                       " of the schema; expected ", kVersion);
  INFER_RETURN_IF_ERROR(flat.CheckIndices(budget));
  return flat;
}

absl::Status FlatFile::CheckIndices(Budget& budget) {
  INFER_RETURN_IF_ERROR(CheckIndex(0, subgraph_count(), "subgraph"));
  for (const fb::Subgraph* graph : *model().subgraphs()) {
    const int tensors = SizeOf(graph->tensors());
    INFER_RETURN_IF_ERROR(budget.ChargeNodes(1 + SizeOf(graph->operators())));
    for (int i = 0; i < tensors; ++i) {
      const fb::Tensor& tensor = *graph->tensors()->Get(i);
      tells_ranks_ |= tensor.has_rank();
      INFER_RETURN_IF_ERROR(budget.ChargeBytes(TextOf(tensor.name()).size()));
      INFER_RETURN_IF_ERROR(
          budget.CheckRank(std::max(SizeOf(tensor.shape()), SizeOf(tensor.shape_signature()))));
      if (tensor.buffer() != 0)
        INFER_RETURN_IF_ERROR(CheckIndex(tensor.buffer(), SizeOf(model().buffers()), "buffer"));
    }
    INFER_RETURN_IF_ERROR(CheckTensors(graph->inputs(), tensors, false, budget));
    INFER_RETURN_IF_ERROR(CheckTensors(graph->outputs(), tensors, false, budget));
    for (int i = 0; i < SizeOf(graph->operators()); ++i) {
      const fb::Operator& op = *graph->operators()->Get(i);
      INFER_RETURN_IF_ERROR(CheckIndex(op.code_index(), SizeOf(model().codes()), "operator code"));
      INFER_RETURN_IF_ERROR(CheckTensors(op.inputs(), tensors, true, budget));
      INFER_RETURN_IF_ERROR(CheckTensors(op.outputs(), tensors, false, budget));
    }
  }
  for (int i = 0; i < SizeOf(model().signatures()); ++i) {
    const fb::Signature& signature = *model().signatures()->Get(i);
    INFER_RETURN_IF_ERROR(CheckIndex(signature.subgraph(), subgraph_count(), "subgraph"));
    for (const auto* ports : {signature.inputs(), signature.outputs()}) {
      for (int k = 0; k < SizeOf(ports); ++k)
        INFER_RETURN_IF_ERROR(CheckIndex(
            ports->Get(k)->index(), SizeOf(subgraph(signature.subgraph()).tensors()), "tensor"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<File> FlatFile::BufferAt(uint32_t index) const {
  if (index == 0) return File();
  INFER_RETURN_IF_ERROR(CheckIndex(index, SizeOf(model().buffers()), "buffer"));
  const fb::Buffer& buffer = *model().buffers()->Get(index);
  if (buffer.offset() > 1) {
    INFER_RETURN_IF_ERROR(file_.CheckRange(buffer.offset(), buffer.size()));
    return File::Over(buffer.size(), [file = file_, start = buffer.offset()](
                                         uint64_t offset, uint64_t size, void* out) {
      return file.Read(start + offset, size, out);
    });
  }
  if (buffer.data() == nullptr) return File();
  return File::Borrow(std::as_bytes(std::span(buffer.data()->data(), buffer.data()->size())));
}

absl::StatusOr<std::string> FlatFile::CustomOptionsOf(const fb::Operator& op) const {
  if (op.large_options_offset() > 1)
    return file_.ReadString(op.large_options_offset(), op.large_options_size());
  if (op.custom_options() == nullptr) return std::string();
  return std::string(op.custom_options()->begin(), op.custom_options()->end());
}

int FlatFile::CodeOf(const fb::Operator& op) const {
  const fb::OperatorCode& code = *model().codes()->Get(op.code_index());
  return std::max<int>(code.short_code(), code.code());
}

bool FlatFile::IsCustom(const fb::Operator& op) const { return CodeOf(op) == kCustomCode; }

std::string FlatFile::NameOf(const fb::Operator& op) const {
  constexpr size_t kLongest = 200;
  if (IsCustom(op))
    return std::string(
        TextOf(model().codes()->Get(op.code_index())->custom_name()).substr(0, kLongest));
  static const std::vector<std::string_view> names = WordsOf(kBuiltinNames);
  const int code = CodeOf(op);
  return code >= 0 && code < std::ssize(names) ? std::string(names[code]) : Cat("builtin ", code);
}

std::optional<Shape> FlatFile::DeclaredShape(const fb::Tensor& tensor) const {
  Shape shape =
      ListOf(SizeOf(tensor.shape_signature()) > 0 ? tensor.shape_signature() : tensor.shape());
  if (shape.empty() && tells_ranks_ && !tensor.has_rank()) return std::nullopt;
  for (int64_t& dim : shape) dim = std::max(dim, kUnknownDim);
  return shape;
}

}  // namespace infer::tflite
