#ifndef INFER_SRC_IMPORT_TENSORFLOW_OPS_LISTS_H_
#define INFER_SRC_IMPORT_TENSORFLOW_OPS_LISTS_H_

#include "import/tensorflow/ops/node_call.h"

// Lists of tensors, which TensorArray, map_fn and Keras's recurrent layers are made of.
//
// A list is translated as one tensor, [items, state, the item's axes...]. Its `state` axis has no
// elements while the items' shape is still open, and one when it is settled. Items that were never
// set are zeros, as in TensorFlow.
//
// In a model that concatenates lists, items may differ in their first dimension. Such a list has
// two planes along that axis: the items, padded to the longest, and marks for the elements in use.
// Items that differ in any other way do not fit, and fail what reads them, unless it can be traced
// back to what set them.
namespace infer::tf {

// `item_shape` is a scalar if even the rank is open, and has -1 for an open dimension.
Expr NewList(const NodeCall& c, ElementType type, Expr count, Expr item_shape,
             bool may_differ = true);

Expr Lengthened(Expr list, Expr count);
// The least length of a list that has all these indices.
Expr LengthFor(Expr indices);

// `items` has an axis for the `indices`, and then an item's own.
Expr WithItems(Expr list, Expr indices, Expr items);

// The items at `indices`, a scalar or a vector, or else all of them. `item_shape`, which may be
// left out, says what the list itself leaves open.
Expr ItemsOf(Expr list, Expr item_shape, Expr indices = {});

// The items along their first axis, and the length of each.
Exprs Concatenated(Expr list, Expr item_shape);

// The reverse: the list, with `rows` cut into its first items.
Expr WithPieces(Expr list, Expr rows, Expr lengths);

// A new list may not know the rank of its items, which a loop must.
bool ListLacksRank(Expr list);
// The same list, ready for the items that a list of the fact `later` has.
Expr ListReadyFor(Expr list, const Fact& later);

// With -1 for what its items need not agree on, or only -1 if they have no rank yet.
Expr ItemShapeOf(Expr list);

// An optional value is a list of one item. This one has none, and nor has it a type until
// ListReadyFor gives it one.
Expr NoOptional(Builder& builder);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_OPS_LISTS_H_
