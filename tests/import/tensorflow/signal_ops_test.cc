// The features of sound, boxes and seeded random numbers. The answers are TensorFlow's.

#include <gtest/gtest.h>

#include "tests/import/tensorflow/one_op.h"
#include "tests/import/tensorflow/op_answers.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TEST(TfSignal, SoundBecomesFeatures) {
  ExpectAnswers({
      {"AudioSpectrogram",
       {F32({8, 1}, {1, -2, 3, 0.5, 4, 2, -1, 1})},
       {{"window_size", IntAttr(4)}, {"stride", IntAttr(3)}},
       {F32({1, 2, 3}, {2.25, 3.25, 3.75, 3.5, 3.201562, 0.5})}},
      {"Mfcc",
       {F32({1, 1, 8}, {1, 2, 3, 0.5, 4, 2, 1, 1}), I32({}, {8000})},
       {{"filterbank_channel_count", IntAttr(3)}, {"dct_coefficient_count", IntAttr(2)}},
       {F32({1, 1, 2}, {1.791538, -0.8030744})}},
  });
}

TEST(TfSignal, BoxesAreSuppressedAndCropped) {
  ExpectAnswers({
      {"NonMaxSuppressionV5",
       {F32({3, 4}, {0, 0, 1, 1, 0, 0, 1, 0.75, 0, 0.5, 1, 2}), F32({3}, {0.9, 0.8, 0.5}),
        I32({}, {3}), F32({}, {1}), F32({}, {0}), F32({}, {0.5})},
       {},
       {I32({3}, {0, 2, 1}), F32({3}, {0.9, 0.4697065, 0.4487593}), I32({}, {3})}},
      {"NonMaxSuppressionV4",
       {F32({3, 4}, {0, 0, 1, 1, 0, 0, 1, 0.75, 0, 0.5, 1, 2}), F32({3}, {0.9, 0.8, 0.5}),
        I32({}, {3}), F32({}, {0.5}), F32({}, {0})},
       {{"pad_to_max_output_size", BoolAttr(true)}},
       {I32({3}, {0, 2, 0}), I32({}, {2})}},
      {"CombinedNonMaxSuppression",
       {F32({1, 3, 1, 4}, {0, 0, 1, 1, 0, 0, 1, 0.75, 0, 0.5, 1, 2}),
        F32({1, 3, 2}, {0.9, 0.1, 0.8, 0.7, 0.5, 0.6}), I32({}, {2}), I32({}, {3}), F32({}, {0.5}),
        F32({}, {0.2})},
       {},
       {F32({1, 3, 4}, {0, 0, 1, 1, 0, 0, 1, 0.75, 0, 0.5, 1, 1}), F32({1, 3}, {0.9, 0.7, 0.6}),
        F32({1, 3}, {0, 1, 1}), I32({1}, {3})}},
      {"CropAndResize",
       {F32({1, 2, 4, 1}, {1, -2, 3, 0.5, 4, 2, -1, 1}), F32({2, 4}, {0, 0, 1, 0.75, 0, 0.5, 1, 2}),
        I32({2}, {0, 0}), I32({2}, {1, 2})},
       {},
       {F32({2, 1, 2, 1}, {2.5, 0.9375, 0.5, 0})}},
  });
}

TEST(TfSignal, StatelessNumbersAreTensorFlows) {
  ExpectAnswers({
      {"StatelessRandomUniform",
       {I32({1}, {3}), I32({2}, {1, 2})},
       {},
       {F32({3}, {0.8440604, 0.1920453, 0.9962232})}},
      {"StatelessRandomNormal",
       {I32({1}, {3}), I32({2}, {1, 2})},
       {},
       {F32({3}, {0.5441101, 0.2073803, 0.07356432})}},
      {"StatelessTruncatedNormal",
       {I32({1}, {6}), I32({2}, {1, 2})},
       {},
       {F32({6}, {0.5441101, 0.2073803, 0.07356432, 0.04643455, 0.1682059, -1.685033})}},
      {"StatelessRandomUniformInt",
       {I32({1}, {3}), I32({2}, {1, 2}), I32({}, {-5}), I32({}, {100})},
       {{"dtype", TypeAttr(kTfInt32)}},
       {I32({3}, {35, 24, 49})}},
  });
}

}  // namespace
}  // namespace infer::test
