#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "base/elements.h"
#include "base/errors.h"
#include "base/printable.h"
#include "base/strings.h"
#include "cli/commands.h"
#include "cli/convert.h"
#include "cli/display.h"
#include "cli/job.h"
#include "cli/npy.h"

namespace infer::cli {
namespace {

std::string ShowElement(const TensorView& tensor, size_t index) {
  if (IsString(tensor.type)) {
    constexpr size_t kLongest = 60;
    const std::string_view text = StringsAt(tensor.data, tensor.size)[index];
    return Cat("\"", Printable(text.substr(0, kLongest)), text.size() > kLongest ? "\"..." : "\"");
  }
  if (IsFloat(tensor.type)) return absl::StrFormat("%.6g", ValueAt(tensor, index));
  const int64_t value = LoadInteger(tensor.type, tensor.data, static_cast<int64_t>(index));
  return IsUnsigned(tensor.type) ? Cat(static_cast<uint64_t>(value)) : Cat(value);
}

void PrintStatistics(const TensorView& tensor) {
  size_t lowest = 0;
  size_t highest = 0;
  size_t numbers = 0;
  double sum = 0;
  for (size_t i = 0; i < tensor.size; ++i) {
    const double value = ValueAt(tensor, i);
    if (std::isnan(value)) continue;
    if (numbers == 0 || value < ValueAt(tensor, lowest)) lowest = i;
    if (numbers == 0 || value > ValueAt(tensor, highest)) highest = i;
    sum += value;
    ++numbers;
  }
  if (numbers > 0) {
    absl::PrintF("  min %s at %d, max %s at %d, mean %.6g\n", ShowElement(tensor, lowest), lowest,
                 ShowElement(tensor, highest), highest, sum / static_cast<double>(numbers));
  }
  if (numbers < tensor.size) absl::PrintF("  %d NaN\n", tensor.size - numbers);
}

void PrintSummary(const std::string& name, const TensorView& tensor) {
  constexpr size_t kShown = 10;
  absl::PrintF("%s\n ", ShowPort({name, tensor.type, tensor.shape}));
  for (size_t i = 0; i < std::min(tensor.size, kShown); ++i)
    absl::PrintF(" %s", ShowElement(tensor, i));
  absl::PrintF("%s%s\n", tensor.size == 0 ? " (empty)" : "", tensor.size > kShown ? " ..." : "");
  if (tensor.size > 1 && !IsString(tensor.type)) PrintStatistics(tensor);
}

}  // namespace

absl::Status RunCommand(const Arguments& arguments) {
  INFER_ASSIGN_OR_RETURN(const Job job, StartJob(arguments));
  const std::span<const PortInfo> ports = job.session.model().outputs();
  const std::vector<NamedFile> files =
      arguments.outputs.empty() ? std::vector<NamedFile>(ports.size()) : arguments.outputs;
  INFER_ASSIGN_OR_RETURN(const std::vector<size_t> places, Place(NamesOf(files), ports, "output"));
  for (size_t i = 0; i < files.size(); ++i) {
    INFER_ASSIGN_OR_RETURN(const TensorView output, job.session.OutputView(places[i]));
    if (files[i].path.empty()) {
      PrintSummary(ports[places[i]].name, output);
    } else {
      INFER_RETURN_IF_ERROR(WriteNpy(files[i].path, output));
    }
  }
  return absl::OkStatus();
}

}  // namespace infer::cli
