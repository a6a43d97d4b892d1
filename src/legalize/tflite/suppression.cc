// TFLite's non-maximum suppression differs from ONNX's in four ways:
// - It pads its result.
// - It takes equal scores in any order.
// - It suppresses a box whose overlap equals the threshold.
// - It takes a box again and again unless that box suppresses itself, as one without area does not.
#include <limits>

#include "legalize/tflite/legalize.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/rankings.h"

namespace tf2onnx {
namespace {

// For a number that is not negative. The step lies between half and one and a half of its last bit.
Value* NextFloatAbove(Builder& b, Value* x) {
  return b.Max(b.Add(x, b.Mul(x, 0.625 * std::numeric_limits<float>::epsilon())),
               std::numeric_limits<float>::min());
}

// Whether each box overlaps itself by more than the threshold. The others overlap no box by that.
Value* SuppressThemselves(Builder& b, Value* boxes, Value* threshold) {
  Value* sides = b.Sub(b.Slice(boxes, 1, 2, 4), b.Slice(boxes, 1, 0, 2));
  Value* areas = b.Mul(b.Slice(sides, 1, 0, 1), b.Slice(sides, 1, 1, 2));
  areas = b.Op("Abs", {b.Squeeze(areas, {1})});
  Value* are_finite = b.Less(areas, std::numeric_limits<float>::max() / 2);
  return b.And(b.And(b.Less(0, areas), are_finite), b.Less(threshold, 1));
}

Value* SuppressBoxes(const Spelling& s) {
  Builder& b = s.b;
  Value* scores = s.input(1);
  Value* most = s.input(2);
  Value* threshold = s.input(3);
  Value* candidates = s.Int32(SetFlags(b, b.Less(s.input(4), scores)));
  candidates = b.Gather(candidates, LargestFirst(b, b.Gather(scores, candidates)));
  Value* boxes = b.Gather(s.input(0), candidates);
  Value* compete = SuppressThemselves(b, boxes, threshold);

  // The kernel sees ranks in place of the scores, and 0 for the boxes that it must not take.
  Value* count = SizeAlong(b, candidates, 0);
  Value* ranks = b.Where(compete, b.Cast(b.Sub(count, b.Iota(count)), DType::kFloat32), 0);
  const Values found =
      EmitMany(b, "NonMaxSuppressionV4",
               {boxes, ranks, most, NextFloatAbove(b, threshold), b.Scalar(DType::kFloat32, 0)},
               {{DType::kInt32, Dims(1)}, {DType::kInt32, Dims{}}});
  Value* winners = b.Slice(found[0], b.Vector({0}), b.Unsqueeze(found[1], {0}), {0});

  Value* kept = b.Concat({winners, s.Int32(SetFlags(b, b.Not(compete)))});
  Value* best = SmallestFirst(b, kept, b.Min(s.Int32(SizeAlong(b, kept, 0)), most));
  return b.Gather(candidates, b.Gather(kept, best));
}

}  // namespace

void AddTfliteSuppressionRule(SpellingTarget& target) {
  target.rules["SuppressBoxes"] = SuppressBoxes;
}

}  // namespace tf2onnx
