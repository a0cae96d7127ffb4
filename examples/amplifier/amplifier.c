// An LV2 amplifier whose sound is a neural network. The model is inside the plug-in and so is
// libinfer, which makes it one file that needs only the C library.
//
// The model takes samples as [1, 1, time] and gives as many. Each of its other outputs is the next
// state of the input in the same position. The host picks each block's size as it goes, and may
// pass one buffer for both ports.

#include <lv2/core/lv2.h>
#include <stdio.h>
#include <stdlib.h>

#include "infer/c_api.h"

__asm__(
    ".pushsection .rodata\n"
    "model_begin: .incbin \"" AMPLIFIER_MODEL
    "\"\n"
    "model_end:\n"
    ".popsection");
__attribute__((visibility("hidden"))) extern const char model_begin[], model_end[];

enum { kMostSamples = 512 };

typedef struct {
  infer_session* session;
  const float* in;
  float* out;
} Amplifier;

static infer_error* Configure(const infer_model* model, infer_session_options* options) {
  const int64_t most[] = {1, 1, kMostSamples};
  infer_error* error = infer_session_options_set_realtime(options, true);
  if (!error) error = infer_session_options_add_max_shape(options, 0, most, 3);
  for (size_t i = 1; !error && i < infer_model_input_count(model); ++i)
    error = infer_session_options_add_carry(options, i, i);
  return error;
}

static LV2_Handle Instantiate(const LV2_Descriptor* descriptor, double rate, const char* bundle,
                              const LV2_Feature* const* features) {
  (void)descriptor, (void)rate, (void)bundle, (void)features;
  Amplifier* amplifier = calloc(1, sizeof(Amplifier));
  if (!amplifier) return NULL;
  infer_model* model = NULL;
  infer_session_options* options = NULL;
  const size_t size = (uintptr_t)model_end - (uintptr_t)model_begin;
  infer_error* error = infer_model_from_bytes(model_begin, size, NULL, &model);
  if (!error) error = infer_session_options_create(&options);
  if (!error) error = Configure(model, options);
  if (!error) error = infer_session_create(model, options, &amplifier->session);
  infer_session_options_free(options);
  infer_model_free(model);
  if (!error) return amplifier;
  fprintf(stderr, "amplifier: %s\n", infer_error_message(error));
  infer_error_free(error);
  free(amplifier);
  return NULL;
}

static void Connect(LV2_Handle handle, uint32_t port, void* buffer) {
  Amplifier* amplifier = handle;
  if (port == 0) amplifier->in = buffer;
  if (port == 1) amplifier->out = buffer;
}

static void Activate(LV2_Handle handle) {
  infer_session_reset_state(((Amplifier*)handle)->session);
}

// The audio thread calls this. Nothing in it allocates, locks or enters the kernel.
static void Run(LV2_Handle handle, uint32_t samples) {
  const Amplifier* amplifier = handle;
  infer_session* session = amplifier->session;
  for (size_t done = 0; done < samples; done += kMostSamples) {
    const size_t count = samples - done < kMostSamples ? samples - done : kMostSamples;
    float* out = amplifier->out + done;
    infer_error* error = infer_session_bind_input(session, 0, INFER_F32, amplifier->in + done,
                                                  count, NULL, INFER_NO_SHAPE);
    if (!error) error = infer_session_bind_output(session, 0, INFER_F32, out, count);
    if (!error) error = infer_session_run(session);
    for (size_t i = 0; error && i < count; ++i) out[i] = 0;
    infer_error_free(error);
  }
}

static void CleanUp(LV2_Handle handle) {
  infer_session_free(((Amplifier*)handle)->session);
  free(handle);
}

LV2_SYMBOL_EXPORT const LV2_Descriptor* lv2_descriptor(uint32_t index) {
  static const LV2_Descriptor kDescriptor = {.URI = "urn:libinfer:amplifier",
                                             .instantiate = Instantiate,
                                             .connect_port = Connect,
                                             .activate = Activate,
                                             .run = Run,
                                             .cleanup = CleanUp};
  return index == 0 ? &kDescriptor : NULL;
}
