// Sparse and ragged tensors. The answers are TensorFlow's.

#include <gtest/gtest.h>

#include "tests/import/tensorflow/one_op.h"
#include "tests/import/tensorflow/op_answers.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TEST(TfSparse, ElementsMove) {
  ExpectAnswers({
      {"SparseFillEmptyRows",
       {I64({3, 2}, {0, 1, 2, 0, 2, 2}), F32({3}, {1, -2, 3}), I64({2}, {3, 3}), F32({}, {9})},
       {},
       {I64({4, 2}, {0, 1, 1, 0, 2, 0, 2, 2}), F32({4}, {1, 9, -2, 3}),
        MakeTensor(ElementType::kBool, {3}, {0, 1, 0}), I64({3}, {0, 2, 3})}},
      {"SparseSplit",
       {I64({}, {1}), I64({3, 2}, {0, 1, 2, 0, 2, 2}), F32({3}, {1, -2, 3}), I64({2}, {3, 3})},
       {{"num_split", IntAttr(2)}},
       {I64({2, 2}, {0, 1, 2, 0}), I64({1, 2}, {2, 0}), F32({2}, {1, -2}), F32({1}, {3}),
        I64({2}, {3, 2}), I64({2}, {3, 1})}},
      {"SparseReshape",
       {I64({3, 2}, {0, 1, 2, 0, 2, 2}), I64({2}, {3, 3}), I64({1}, {-1})},
       {},
       {I64({3, 1}, {1, 6, 8}), I64({1}, {9})}},
  });
}

TEST(TfSparse, ElementsCombine) {
  ExpectAnswers({
      {"SparseAdd",
       {I64({3, 2}, {0, 1, 2, 0, 2, 2}), F32({3}, {1, -2, 3}), I64({2}, {3, 3}),
        I64({2, 2}, {0, 1, 1, 1}), F32({2}, {-1, -5}), I64({2}, {3, 3}), F32({}, {0.5})},
       {},
       {I64({3, 2}, {1, 1, 2, 0, 2, 2}), F32({3}, {-5, -2, 3}), I64({2}, {3, 3})}},
      {"SparseSparseMaximum",
       {I64({3, 2}, {0, 1, 2, 0, 2, 2}), F32({3}, {1, -2, 3}), I64({2}, {3, 3}),
        I64({2, 2}, {0, 1, 1, 1}), F32({2}, {-1, -5}), I64({2}, {3, 3})},
       {},
       {I64({4, 2}, {0, 1, 1, 1, 2, 0, 2, 2}), F32({4}, {1, 0, 0, 3})}},
      {"SparseReduceMax",
       {I64({3, 2}, {0, 1, 2, 0, 2, 2}), F32({3}, {1, -2, 3}), I64({2}, {3, 3}), I32({}, {0})},
       {},
       {F32({3}, {-2, 1, 3})}},
      {"SparseReduceSumSparse",
       {I64({3, 2}, {0, 1, 2, 0, 2, 2}), F32({3}, {1, -2, 3}), I64({2}, {3, 3}), I32({}, {1})},
       {},
       {I64({2, 1}, {0, 2}), F32({2}, {1, 1}), I64({1}, {3})}},
      {"SparseSoftmax",
       {I64({3, 2}, {0, 1, 2, 0, 2, 2}), F32({3}, {1, -2, 3}), I64({2}, {3, 3})},
       {},
       {F32({3}, {1, 0.006692851, 0.9933072})}},
      {"SparseSegmentSqrtN",
       {F32({3}, {1, 2, 4}), I32({3}, {0, 2, 1}), I32({3}, {0, 0, 2})},
       {},
       {F32({3}, {3.535534, 0, 2})}},
  });
}

TEST(TfSparse, CrossesHashAsFeatureColumnsDo) {
  ExpectAnswers({
      {"SparseCross",
       {I64({2, 2}, {0, 0, 0, 1}), TextList({"a", "b"}), I64({2}, {1, 2}), I64({1, 1}, {7})},
       {{"hashed_output", BoolAttr(true)},
        {"num_buckets", IntAttr(1000003)},
        {"hash_key", IntAttr(956888297470)},
        {"sparse_types", TypesAttr({kTfString})},
        {"dense_types", TypesAttr({kTfInt64})},
        {"out_type", TypeAttr(kTfInt64)},
        {"internal_type", TypeAttr(kTfInt64)}},
       {I64({2, 2}, {0, 0, 0, 1}), I64({2}, {710802, 342814}), I64({2}, {1, 2})}},
      {"RaggedCross",
       {TextList({"a", "b"}), I64({2}, {0, 2}), I64({1, 1}, {7})},
       {{"input_order", TextAttr("DR")},
        {"hashed_output", BoolAttr(false)},
        {"num_buckets", IntAttr(0)},
        {"hash_key", IntAttr(0)},
        {"ragged_values_types", TypesAttr({kTfString})},
        {"ragged_splits_types", TypesAttr({kTfInt64})},
        {"dense_types", TypesAttr({kTfInt64})},
        {"out_values_type", TypeAttr(kTfString)},
        {"out_row_splits_type", TypeAttr(kTfInt64)}},
       {TextList({"7_X_a", "7_X_b"}), I64({2}, {0, 2})}},
  });
}

TEST(TfSparse, AScalarIndexTakesARaggedAxisAway) {
  ExpectAnswers({
      {"RaggedGather",
       {I64({3}, {0, 1, 3}), F32({3}, {5, 6, 7}), I32({}, {1})},
       {{"PARAMS_RAGGED_RANK", IntAttr(1)}, {"OUTPUT_RAGGED_RANK", IntAttr(0)}},
       {F32({2}, {6, 7})}},
      {"RaggedGather",
       {I64({3}, {0, 1, 3}), F32({3}, {5, 6, 7}), I32({2}, {1, 0})},
       {{"PARAMS_RAGGED_RANK", IntAttr(1)}, {"OUTPUT_RAGGED_RANK", IntAttr(1)}},
       {I64({3}, {0, 2, 3}), F32({3}, {6, 7, 5})}},
  });
}

TEST(TfSparse, RaggedRowsArePaddedAndCut) {
  ExpectAnswers({
      {"RaggedTensorToTensor",
       {I64({2}, {3, -1}), F32({3}, {5, 6, 7}), F32({}, {9}), I64({3}, {0, 1, 3})},
       {{"num_row_partition_tensors", IntAttr(1)},
        {"row_partition_types", TextsAttr({"ROW_SPLITS"})}},
       {F32({3, 2}, {5, 9, 6, 7, 9, 9})}},
      {"RaggedTensorToTensor",
       {I64({3}, {-1, 1, 2}), F32({2, 2}, {5, 6, 7, 8}), F32({}, {9}), I64({2}, {0, 2})},
       {{"num_row_partition_tensors", IntAttr(1)},
        {"row_partition_types", TextsAttr({"ROW_SPLITS"})}},
       {F32({1, 1, 2}, {5, 6})}},
      {"RaggedRange",
       {I32({2}, {0, 5}), I32({2}, {2, 0}), I32({2}, {1, -2})},
       {},
       {I64({3}, {0, 2, 5}), I32({5}, {0, 1, 5, 3, 1})}},
  });
}

}  // namespace
}  // namespace infer::test
