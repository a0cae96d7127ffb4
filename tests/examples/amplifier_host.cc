// amplifier_host IN OUT PLUGIN...: loads all the plug-ins into one process. Each takes the samples
// of IN in turns, in place and in blocks of any size, and must give those of OUT. So must the model
// itself, on the shared library and all at once.

#include <dlfcn.h>
#include <lv2/core/lv2.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <random>
#include <vector>

#include "examples/check.h"
#include "infer/infer.h"
#include "tests/support/allocation_counter.h"

namespace {

using Samples = std::vector<float>;

Samples Read(const char* path) {
  Samples samples;
  std::ifstream file(path, std::ios::binary);
  for (float sample = 0; file.read(reinterpret_cast<char*>(&sample), sizeof(sample));)
    samples.push_back(sample);
  return samples;
}

bool AreClose(std::span<const float> a, std::span<const float> b) {
  return !a.empty() &&
         std::ranges::equal(a, b, [](float x, float y) { return std::abs(x - y) < 1e-5F; });
}

struct Plugin {
  void* library;
  const LV2_Descriptor* descriptor;
  LV2_Handle handle;
  Samples samples;
};

Plugin Open(const char* path, const Samples& samples) {
  void* library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) Fail(dlerror());
  const LV2_Descriptor* descriptor =
      reinterpret_cast<LV2_Descriptor_Function>(dlsym(library, "lv2_descriptor"))(0);
  LV2_Handle handle = descriptor->instantiate(descriptor, 48'000, "", nullptr);
  if (handle == nullptr) Fail("a plug-in did not start");
  descriptor->activate(handle);
  return {library, descriptor, handle, samples};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) Fail("usage: amplifier_host IN OUT PLUGIN...");
  const Samples in = Read(argv[1]);
  const Samples out = Read(argv[2]);
  const infer::Model model = Check(infer::Model::Load(AMPLIFIER_MODEL));
  infer::Session whole = Check(infer::Session::Create(model));
  for (size_t i = 1; i < model.inputs().size(); ++i)
    std::ranges::fill(Check(whole.Input<float>(i)), 0);
  Check(whole.Feed(0, in));
  Check(whole.Run());
  if (!AreClose(Check(whole.Output<float>(0)), out)) Fail("the real host got other samples");

  std::vector<Plugin> plugins;
  for (int i = 3; i < argc; ++i) plugins.push_back(Open(argv[i], in));
  std::minstd_rand engine(1);
  const infer::test::AllocationCounter allocations;
  for (size_t at = 0, size = 0; at < in.size(); at += size) {
    size = std::min<size_t>(engine() % 700, in.size() - at);
    for (Plugin& plugin : plugins) {
      for (const uint32_t port : {0, 1})
        plugin.descriptor->connect_port(plugin.handle, port, &plugin.samples[at]);
      plugin.descriptor->run(plugin.handle, size);
    }
  }
  const int64_t made = allocations.count();
  for (const Plugin& plugin : plugins) {
    if (!AreClose(plugin.samples, out)) Fail("a plug-in gave other samples");
    plugin.descriptor->cleanup(plugin.handle);
    dlclose(plugin.library);
  }
  if (dlopen(argv[3], RTLD_NOW | RTLD_NOLOAD) != nullptr) Fail("a plug-in was not unloaded");
  std::printf("%zu plug-ins agree, with %d allocations\n", plugins.size(), static_cast<int>(made));
}
