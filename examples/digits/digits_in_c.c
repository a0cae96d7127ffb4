// digits_in_c MODEL: reads one drawing through the C API.

#include <infer/c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char kInks[] = " .+#";
static const char kDrawing[] =
    "  +####."
    "  ...+# "
    "     #+ "
    "  .++##."
    "  +###+ "
    "   +#   "
    "   #+   "
    "  .#    ";

static void Check(infer_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", infer_error_message(error));
  infer_error_free(error);
  exit(EXIT_FAILURE);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: digits_in_c MODEL\n", stderr);
    return EXIT_FAILURE;
  }
  infer_model* model = NULL;
  infer_session* session = NULL;
  size_t input = 0;
  size_t output = 0;
  Check(infer_model_load(argv[1], NULL, &model));
  Check(infer_model_input_index(model, "pixels", &input));
  Check(infer_model_output_index(model, "probabilities", &output));
  Check(infer_session_create(model, NULL, &session));
  infer_model_free(model);

  float pixels[64];
  for (size_t i = 0; i < 64; ++i) pixels[i] = (float)(strchr(kInks, kDrawing[i]) - kInks) / 3;
  Check(infer_session_feed(session, input, INFER_F32, pixels, 64, NULL, INFER_NO_SHAPE));
  Check(infer_session_run(session));

  const void* data = NULL;
  size_t classes = 0;
  Check(infer_session_output(session, output, INFER_F32, &data, &classes));
  const float* probabilities = data;
  size_t best = 0;
  for (size_t i = 1; i < classes; ++i) {
    if (probabilities[i] > probabilities[best]) best = i;
  }
  printf("a %zu, with a chance of %.0f%%\n", best, probabilities[best] * 100);
  infer_session_free(session);
  return EXIT_SUCCESS;
}
