#pragma once

#include "onnx_ops/builder.h"

// Our own ops for TensorFlow's lists of tensors, which have the names of these functions. Most
// become plain tensors in optimizer/loops/collected_lists.h; the rest become sequences in
// expand_lists.cc.
//
// An `element_shape` is a vector of int64 in which -1 is an unknown size, or null for an unknown
// rank. Counts and indices are int64 scalars.
namespace tf2onnx {

// A list of `count` slots that are not written yet.
Value* ListReserve(Builder& b, DType dtype, Value* count, Value* element_shape);
Value* ListFromTensor(Builder& b, Value* rows, Value* element_shape);

// With `grows`, an index beyond the end makes the list longer.
Value* ListSet(Builder& b, Value* list, Value* index, Value* item, bool grows);
Value* ListPush(Builder& b, Value* list, Value* item);
Value* ListResize(Builder& b, Value* list, Value* count);

Value* ListLength(Builder& b, Value* list);
// The element shape that the list was created with. It is a vector even if the rank is unknown.
Value* ListElementShape(Builder& b, Value* list);
// Slots that were never written read as zeros. In the next three, `element_shape` may give their
// shape.
Value* ListGet(Builder& b, Value* list, Value* index, Value* element_shape);
// Stacks the items at `indices`, or all of them for null.
Value* ListGather(Builder& b, Value* list, Value* indices, Value* element_shape);
// Joins the items along their first axis. Also gives the size of each along it.
Values ListConcat(Builder& b, Value* list, Value* element_shape);

// Whether the shape has no -1, so that it gives every size at run time.
bool IsFullShape(const Value* element_shape);

// Spells the ops of lists.h, in the graph and its regions, with ONNX's sequences.
void ExpandLists(Graph& graph);

}  // namespace tf2onnx
