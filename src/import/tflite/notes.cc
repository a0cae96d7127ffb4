#include "import/tflite/notes.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "import/kit/reader.h"
#include "import/kit/zip_archive.h"

namespace infer::tflite {
namespace {

absl::Status Keep(const File& content, std::string_view key, Metadata& metadata, Budget& budget) {
  INFER_RETURN_IF_ERROR(budget.ChargeBytes(content.size() + key.size()));
  INFER_ASSIGN_OR_RETURN(metadata.properties[std::string(key)], ReadWhole(content, budget));
  return absl::OkStatus();
}

// Many files end in an archive with nothing in it, which is not worth loading libzip for.
absl::Status ReadPackedFiles(const File& file, Metadata& metadata, Budget& budget) {
  // The last record has the count of files at byte 10, and ends with the length of a comment.
  constexpr size_t kEndBytes = 22;
  const uint64_t size = std::min<uint64_t>(file.size(), kEndBytes + 0xffff);
  INFER_ASSIGN_OR_RETURN(const std::string tail, file.ReadString(file.size() - size, size));
  const std::string_view end =
      std::string_view(tail).substr(std::min(tail.rfind("PK\5\6"), tail.size()));
  const auto number = [&](size_t at) {
    return static_cast<uint8_t>(end[at]) + 256U * static_cast<uint8_t>(end[at + 1]);
  };
  if (end.size() < kEndBytes || end.size() != kEndBytes + number(20) || number(10) == 0)
    return absl::OkStatus();
  INFER_ASSIGN_OR_RETURN(const ZipArchive archive, ZipArchive::Open(file));
  for (const std::string& name : archive.Names()) {
    if (name.ends_with('/')) continue;
    INFER_ASSIGN_OR_RETURN(const File member, archive.Member(name.c_str(), budget));
    INFER_RETURN_IF_ERROR(Keep(member, name, metadata, budget));
  }
  return absl::OkStatus();
}

std::vector<std::string> LinesOf(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<std::string> lines = absl::StrSplit(std::string(text), '\n');
  for (std::string& line : lines) {
    if (line.ends_with('\r')) line.pop_back();
  }
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

void ReadNormalization(const fb::TensorNotes& input, int position, Metadata& metadata) {
  for (int i = 0; i < SizeOf(input.process_units()); ++i) {
    const fb::Normalization* given = input.process_units()->Get(i)->options_as_Normalization();
    if (given == nullptr || given->mean() == nullptr || given->deviation() == nullptr) continue;
    metadata.properties[Cat("input_", position, ".mean")] = absl::StrJoin(*given->mean(), ",");
    metadata.properties[Cat("input_", position, ".std")] = absl::StrJoin(*given->deviation(), ",");
    return;
  }
}

// The first file of labels is in the default language.
std::vector<std::string> LabelsOf(const fb::TensorNotes& output, const Metadata& metadata) {
  constexpr int kAxisLabels = 2;
  for (int i = 0; i < SizeOf(output.files()); ++i) {
    const auto packed = metadata.properties.find(TextOf(output.files()->Get(i)->name()));
    if (output.files()->Get(i)->kind() == kAxisLabels && packed != metadata.properties.end())
      return LinesOf(packed->second);
  }
  return {};
}

// The model runs without it, so one that is damaged is only left as bytes.
absl::Status ReadModelNotes(const std::string& bytes, const fb::Subgraph& graph, Notes& notes,
                            Budget& budget) {
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  if (!verifier.VerifyBuffer<fb::ModelNotes>("M001")) return absl::OkStatus();
  const fb::ModelNotes& model = *flatbuffers::GetRoot<fb::ModelNotes>(bytes.data());
  for (const auto& [key, text] : {std::pair("name", model.name()),
                                  {"description", model.description()},
                                  {"version", model.version()},
                                  {"author", model.author()},
                                  {"license", model.license()}}) {
    if (text != nullptr) notes.metadata.properties.try_emplace(key, TextOf(text));
  }
  if (SizeOf(model.subgraphs()) == 0) return absl::OkStatus();
  const fb::SubgraphNotes& first = *model.subgraphs()->Get(0);
  for (int i = 0; i < std::min(SizeOf(first.inputs()), SizeOf(graph.inputs())); ++i)
    ReadNormalization(*first.inputs()->Get(i), i, notes.metadata);
  for (int i = 0; i < std::min(SizeOf(first.outputs()), SizeOf(graph.outputs())); ++i) {
    for (const std::string& label :
         notes.labels[graph.outputs()->Get(i)] = LabelsOf(*first.outputs()->Get(i), notes.metadata))
      INFER_RETURN_IF_ERROR(budget.ChargeBytes(sizeof(std::string) + label.size()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Notes> Notes::Of(const FlatFile& file, Budget& budget) {
  Notes notes = {{.producer = std::string(TextOf(file.model().description()))}};
  auto& properties = notes.metadata.properties;
  for (int i = 0; i < SizeOf(file.model().metadata()); ++i) {
    const fb::Named& entry = *file.model().metadata()->Get(i);
    INFER_ASSIGN_OR_RETURN(const File content, file.BufferAt(entry.index()));
    INFER_RETURN_IF_ERROR(Keep(content, TextOf(entry.name()), notes.metadata, budget));
  }
  if (const auto version = properties.find("min_runtime_version"); version != properties.end())
    version->second.resize(std::min(version->second.size(), version->second.find('\0')));
  INFER_RETURN_IF_ERROR(ReadPackedFiles(file.file(), notes.metadata, budget));
  if (const auto found = properties.find("TFLITE_METADATA"); found != properties.end())
    INFER_RETURN_IF_ERROR(ReadModelNotes(found->second, file.subgraph(0), notes, budget));
  return notes;
}

}  // namespace infer::tflite
