#include "import/tfjs/manifest.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/name_list.h"
#include "import/kit/read_record.h"
#include "import/tensorflow/graph_proto.h"
#include "platform/files.h"

namespace infer::tfjs {
namespace {

// A group's shards, read as one stream. Only one is open at a time.
class ShardStream {
 public:
  ShardStream(const Json& paths, const std::string& folder) : paths_(paths), folder_(folder) {}

  // Skips the bytes if `out` is null.
  absl::Status Read(uint64_t size, void* out) {
    for (uint64_t done = 0; done < size;) {
      if (offset_ == file_.size()) INFER_RETURN_IF_ERROR(OpenNext());
      const uint64_t count = std::min(size - done, file_.size() - offset_);
      if (out != nullptr) {
        INFER_RETURN_IF_ERROR(file_.Read(offset_, count, static_cast<char*>(out) + done));
      }
      offset_ += count;
      done += count;
    }
    return absl::OkStatus();
  }

 private:
  absl::Status OpenNext() {
    if (next_ == paths_.size()) {
      return Invalid("the shards up to '", paths_.at(next_ - 1).text(), "' are too short for it; ",
                     "copy them again");
    }
    const std::string& name = paths_.at(next_++).text();
    absl::StatusOr<File> file = File::OpenInside(folder_, name);
    if (absl::IsNotFound(file.status())) {
      return NotFound("the shard '", name, "' is missing; put it beside model.json");
    }
    INFER_ASSIGN_OR_RETURN(file_, std::move(file));
    offset_ = 0;
    return absl::OkStatus();
  }

  const Json& paths_;
  const std::string& folder_;
  size_t next_ = 0;
  File file_;
  uint64_t offset_ = 0;
};

absl::StatusOr<ElementType> ManifestType(const Json& name) {
  using enum ElementType;
  constexpr std::pair<std::string_view, ElementType> kTypes[] = {
      {"float32", kF32}, {"int32", kI32}, {"bool", kBool},
      {"float16", kF16}, {"uint8", kU8},  {"uint16", kU16}};
  for (const auto& [known, type] : kTypes) {
    if (name.text() == known) return type;
  }
  return Unsupported("its type is '", name.text(), "'");
}

// `known` ends with the keys that cannot matter.
absl::Status CheckKeys(const Json& object, std::string_view known) {
  ReadRecord record;
  for (const Json& value : object.items()) {
    if (!IsOneOf(value.key(), known)) record.Expect(Part::kOption, value.key());
  }
  return record.Check();
}

bool SameValues(const Tensor& a, const Tensor& b) {
  const auto bytes = [](const Tensor& tensor) {
    return std::string_view(static_cast<const char*>(tensor.data()), tensor.bytes());
  };
  return a.type() == b.type() && a.shape() == b.shape() &&
         (IsString(a.type())
              ? std::ranges::equal(a.values<std::string_view>(), b.values<std::string_view>())
              : bytes(a) == bytes(b));
}

absl::StatusOr<Tensor> ReadStrings(const Shape& shape, ShardStream& stream, Budget& budget) {
  INFER_RETURN_IF_ERROR(budget.CheckRank(shape.rank()));
  std::vector<std::string> strings;
  while (std::ssize(strings) < Count(shape)) {
    uint32_t length = 0;
    INFER_RETURN_IF_ERROR(stream.Read(sizeof(length), &length));
    INFER_RETURN_IF_ERROR(budget.ChargeBytes(sizeof(std::string) + length));
    // In pieces, since a damaged length may be far more than the shards hold.
    for (std::string& text = strings.emplace_back(); text.size() < length;) {
      const size_t done = text.size();
      text.resize(std::min<size_t>(length, done + (1 << 20)));
      INFER_RETURN_IF_ERROR(stream.Read(text.size() - done, &text[done]));
    }
  }
  return Tensor::Copy(strings, shape);
}

absl::Status ReadWeight(const Json& entry, ShardStream& stream, Budget& budget, Weights& weights) {
  INFER_RETURN_IF_ERROR(CheckKeys(entry, "name shape dtype quantization group"));
  INFER_RETURN_IF_ERROR(CheckKeys(entry["quantization"], "dtype scale min original_dtype"));
  if (!entry["name"].is_string()) return WrongKind(Part::kOption, "name", "a string");
  Shape shape;
  for (const Json& dim : entry["shape"].items()) {
    if (dim.is_number() && static_cast<double>(dim.integer()) == dim.number())
      shape.push_back(dim.integer());
  }
  if (!entry["shape"].is_array() || shape.size() != entry["shape"].size()) {
    return WrongKind(Part::kOption, "shape", "a list of integers");
  }
  INFER_ASSIGN_OR_RETURN(const int64_t count, CheckedCount(shape));
  if (entry["dtype"].text() == "string") {
    INFER_ASSIGN_OR_RETURN(weights[entry["name"].text()], ReadStrings(shape, stream, budget));
    return absl::OkStatus();
  }
  const Json& quantization = entry["quantization"];
  INFER_ASSIGN_OR_RETURN(const ElementType type, ManifestType(entry["dtype"]));
  INFER_ASSIGN_OR_RETURN(const ElementType stored_type,
                         ManifestType(quantization.Or(entry)["dtype"]));
  INFER_ASSIGN_OR_RETURN(Tensor stored, budget.Allocate(stored_type, shape));
  INFER_RETURN_IF_ERROR(stream.Read(stored.bytes(), stored.mutable_data()));
  tf::NormalizeBools(stored);
  Tensor& weight = weights[entry["name"].text()] = stored;
  if (quantization.is_null()) return absl::OkStatus();

  const bool affine = IsInteger(stored_type);
  if (affine && !(quantization["scale"].is_number() && quantization["min"].is_number())) {
    return Invalid("its quantization lacks a scale or a min");
  }
  const double scale = affine ? quantization["scale"].number() : 1;
  const double least = affine ? quantization["min"].number() : 0;
  INFER_ASSIGN_OR_RETURN(weight, budget.Allocate(type, shape));
  for (int64_t i = 0; i < count; ++i) {
    const double value = RealAt(stored, i) * scale + least;
    StoreReal(type, weight.mutable_data(), i, IsFloat(type) ? value : std::floor(value + 0.5));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Weights> ReadManifest(const Json& manifest, const std::string& folder,
                                     Budget& budget) {
  Weights weights;
  for (const Json& group : manifest.items()) {
    INFER_RETURN_IF_ERROR(Annotate(CheckKeys(group, "paths weights"), "weightsManifest"));
    ShardStream stream(group["paths"], folder);
    for (const Json& entry : group["weights"].items()) {
      const std::string& name = entry["name"].text();
      const Tensor earlier = weights.contains(name) ? weights[name] : Tensor();
      absl::Status status = ReadWeight(entry, stream, budget, weights);
      if (status.ok() && earlier && !SameValues(earlier, weights[name])) {
        status = Invalid("the manifest lists it twice, with different values");
      }
      if (!status.ok()) return Annotate(status, Cat("weight '", name, "'"));
    }
  }
  return weights;
}

}  // namespace infer::tfjs
