#include "plan/kernel_chooser.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "kernels/lowered_ops.h"
#include "kernels/native/native.h"
#include "kernels/reference/reference.h"
#include "kernels/vendor/layer.h"
#include "plan/kernel_race.h"
#include "plan/vendors.h"
#include "platform/cpu_model.h"

namespace infer {
namespace {

// How much faster a vendor's kernel must be. It may allocate, its weights are a second
// copy, and it cannot join its neighbours in a chain.
constexpr double kVendorMargin = 1.1;

// The back end's kernel, or where it has none, the next best.
MadeKernel MakeKernelOn(Backend backend, const KernelRequest& request) {
  if (request.has_strings()) return MakeReferenceKernel(request);
  MadeKernel kernel = nullptr;
  const auto missing = [&] { return kernel.ok() && *kernel == nullptr; };
  if (const Vendor* vendor = FindVendor(backend)) kernel = vendor->make(request);
  if (missing() && backend != Backend::kReference) kernel = MakeNativeKernel(request);
  if (missing()) kernel = MakeReferenceKernel(request);
  return kernel;
}

// A tile has 16 rows of 64 bytes. A small product would not repay the call.
bool FillsAmxTiles(const KernelRequest& request) {
  constexpr double kFewestMultiplies = 2e6;
  if (!lowered::LowPrecisionLinear(request.op)) return false;
  const std::optional<vendor::Layer> layer = vendor::LayerOf(request);
  return layer && layer->out_pixels() >= 16 && layer->out_channels / layer->groups >= 16 &&
         layer->depth() >= 64 &&
         static_cast<double>(layer->out_pixels()) *
                 static_cast<double>(layer->out_channels * layer->depth()) >=
             kFewestMultiplies;
}

}  // namespace

std::vector<Backend> BuiltInBackends() {
  std::vector<Backend> backends = {Backend::kNative};
  for (const Vendor& vendor : Vendors()) backends.push_back(vendor.backend);
  backends.push_back(Backend::kReference);
  return backends;
}

absl::StatusOr<KernelChooser> KernelChooser::Create(const SessionOptions& options) {
  const std::string name = Cat("the back end '", NameOf(options.backend), "'");
  if (options.backend != Backend::kAuto &&
      std::ranges::count(BuiltInBackends(), options.backend) == 0) {
    return Unsupported(name, " is not in this build of libinfer");
  }
  if (const Vendor* vendor = FindVendor(options.backend)) {
    const absl::Status status = vendor->load().status();
    if (!status.ok())
      return Annotate(status, Cat(name, " cannot be loaded; install ", vendor->package));
  }
  KernelChooser chooser;
  chooser.backend_ = options.backend;
  if (options.tune && options.backend == Backend::kAuto) {
    INFER_RETURN_IF_ERROR(chooser.StartTuning(options));
  }
  return chooser;
}

absl::Status KernelChooser::StartTuning(const SessionOptions& options) {
  std::string machine = Cat(CpuModel(), "; libinfer ", INFER_VERSION);
  for (const Vendor& vendor : Vendors()) {
    const absl::StatusOr<std::string> version = vendor.load();
    if (!version.ok()) continue;
    machine += Cat("; ", NameOf(vendor.backend), " ", *version);
    if (vendor.realtime || !options.realtime) rivals_.push_back(vendor.backend);
  }
  INFER_ASSIGN_OR_RETURN(tuned_, TuningCache::Open(options.tuning_cache, machine));
  return absl::OkStatus();
}

bool KernelChooser::UsesAmx(const Cpu& cpu, bool realtime) const {
  const Vendor* vendor = FindVendor(Backend::kOneDnn);
  return cpu.amx && !realtime && backend_ == Backend::kAuto && vendor != nullptr &&
         vendor->load().ok();
}

MadeKernel KernelChooser::Choose(const KernelRequest& request, bool has_open_sizes) {
  if (!tuned_ && !has_open_sizes && request.cpu.amx && FillsAmxTiles(request) &&
      UsesAmx(request.cpu, request.realtime))
    return MakeKernelOn(Backend::kOneDnn, request);
  const std::optional<vendor::Layer> layer = tuned_ ? vendor::LayerOf(request) : std::nullopt;
  if (!tuned_ || !layer) return MakeKernelOn(backend_, request);

  const std::string key =
      Cat(ToString(*layer), " ", NameOf(request.cpu.isa),
          request.reorder_arithmetic ? "" : " ordered", request.realtime ? " realtime" : "");
  const std::optional<Backend> known = tuned_->Find(key);
  if (!known && !tuned_->full()) return Tune(request, key);
  const bool usable = known && std::ranges::count(rivals_, *known) > 0;
  return MakeKernelOn(usable ? *known : Backend::kNative, request);
}

MadeKernel KernelChooser::Tune(const KernelRequest& request, const std::string& key) {
  std::vector<std::unique_ptr<Kernel>> kernels(1);
  INFER_ASSIGN_OR_RETURN(kernels[0], MakeKernelOn(Backend::kNative, request));
  for (const Backend rival : rivals_) {
    INFER_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> kernel, FindVendor(rival)->make(request));
    if (kernel != nullptr) kernels.push_back(std::move(kernel));
  }
  int64_t best = 0;
  if (kernels.size() > 1) {
    INFER_ASSIGN_OR_RETURN(std::vector<double> seconds, RaceKernels(request, kernels));
    seconds[0] /= kVendorMargin;
    best = std::ranges::min_element(seconds) - seconds.begin();
  }
  tuned_->Add(key, best == 0 ? Backend::kNative : kernels[best]->traits().backend);
  return std::move(kernels[best]);
}

}  // namespace infer
