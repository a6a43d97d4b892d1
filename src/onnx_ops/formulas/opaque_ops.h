#pragma once

#include "onnx_ops/builder.h"

// Opaque ops are those whose result type the caller states. The Builder neither infers nor folds
// them, the optimizer leaves them alone, and legalize/spelling has a rule for each.
//
// ONNX's own: BitShift, Bitwise{And,Not,Or,Xor}, Det, Expm1, Log1p and ReverseSequence. Ours:
//
//   Bitcast(x)                       the same bits as another type of the same size
//   Random{Fractions,Normals}(int32 shape)
//                                    uniform numbers from 0 up to 1, and standard normal ones
//   RandomClasses(logits, int32 count)
//                                    `count` draws for each row
//   LargestOfRows(x, int32 k)        the k largest along the last axis, and their int32 indices
//   LastAxes(x, int64 rank)          x without its leading axes of size 1, down to that rank
//   ZeroOrFailure(holds)             an int64 0, or the run fails; see onnx_ops/run_checks.h
//   TruePlaces(flags)                a row of int64 coordinates for each flag that is set
//   Segment{Max,Min,Prod,Sum}(x, int32 segments, int32 count)
//                                    reduces the rows of x that belong to the same segment
//   SuppressBoxes(boxes, scores, int32 most, overlap threshold, score threshold)
//                                    non-maximum suppression for one class: the int32 indices kept
//
// These take channels-last images, and have some of the attributes of ONNX's op:
//
//   Image{Average,Max}Pool(x) {kernel_shape, strides, auto_pad}
//   ImageConvTranspose(int32 result shape, filter[height, width, outputs, inputs], x) {strides}
//   Image{DepthToSpace,SpaceToDepth}(x) {blocksize}
//   ImageResize(x, int32 height and width) {mode, coordinate_transformation_mode}
namespace tf2onnx {

inline Value* Opaque(Builder& b, std::string_view op, const Values& inputs, const Type& type,
                     Attributes attributes = {}) {
  return b.Raw(op, inputs, std::move(attributes), {type})->output();
}

// The result has the type of the first input, broadcast over the others.
inline Value* OpaqueElementwise(Builder& b, std::string_view op, const Values& inputs,
                                Attributes attributes = {}) {
  Type type = inputs.at(0)->type;
  for (const Value* input : inputs) type.shape = Broadcast(type.shape, input->type.shape);
  return Opaque(b, op, inputs, type, std::move(attributes));
}

}  // namespace tf2onnx
