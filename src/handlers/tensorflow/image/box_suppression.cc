// Non-maximum suppression: picking boxes by score, and dropping those that overlap a picked one.
#include <limits>

#include "handlers/registry.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();

// Vectors of one element.
struct Criteria {
  Value* most_boxes;
  Value* iou_threshold;
  Value* score_threshold;
  // Whether soft suppression also drops the boxes that overlap by more than the threshold.
  bool soft_also_drops = false;
};

Value* Argument(NodeContext& node, int64_t index, DType dtype) {
  return node.builder().Unsqueeze(node.builder().Cast(node.input_of_rank(index, 0), dtype), {0});
}

// Takes boxes [groups, n, 4] and scores [groups, classes, n]. Returns a row of (group, class, box)
// for each picked box.
Value* Suppress(Builder& b, Value* boxes, Value* scores, const Criteria& criteria) {
  Value* picks = b.Op("NonMaxSuppression", {boxes, scores, criteria.most_boxes,
                                            criteria.iou_threshold, criteria.score_threshold});
  return b.Refine(picks, Dims{Dim(), 3});
}

// Returns the indices of the picked boxes, and their scores.
Values PickHard(Builder& b, Value* boxes, Value* scores, const Criteria& criteria) {
  Value* picks = Suppress(b, b.Unsqueeze(boxes, {0}), b.Unsqueeze(scores, {0, 1}), criteria);
  Value* picked = b.Gather(picks, b.Scalar(DType::kInt64, 2), 1);
  return {picked, b.Gather(scores, picked)};
}

Value* Area(Builder& b, Value* low, Value* high) {
  return b.Reduce("ReduceProd", b.Max(b.Sub(high, low), 0), {1}, false);
}

// Soft suppression: each pick lowers the scores of the boxes that it overlaps, instead of dropping
// them.
Values PickSoft(Builder& outer, Value* boxes, Value* scores, const Criteria& criteria,
                Value* sigma) {
  const Values corners = {outer.Slice(boxes, 1, 0, 2), outer.Slice(boxes, 1, 2, 4)};
  Value* low = outer.Min(corners[0], corners[1]);
  Value* high = outer.Max(corners[0], corners[1]);
  Value* areas = Area(outer, low, high);
  Value* numbers = outer.Iota(outer.ShapeOf(scores));
  Value* decay = outer.Div(-0.5, sigma);
  const auto any_is_left = [&](Builder& b, Value* ranks) {
    Value* never_empty = b.Concat({ranks, criteria.score_threshold});
    return b.Less(criteria.score_threshold, b.Reduce("ReduceMax", never_empty, {0}, true));
  };
  // Carries ranks and scores apart: decay raises a negative score, but TensorFlow ranks by the old
  // one.
  const auto pick_one = [&](Builder& b, Value* /*iteration*/, const Values& carried) {
    Value* best = b.Op("ArgMax", {carried[0]}, {{"axis", 0}, {"keepdims", 0}});
    Value* shared_low = b.Max(low, b.Gather(low, best));
    Value* shared = Area(b, shared_low, b.Min(high, b.Gather(high, best)));
    Value* both = b.Sub(b.Add(areas, b.Gather(areas, best)), shared);
    Value* iou = b.Where(b.Less(0, shared), b.Div(shared, both), 0);
    Value* decayed = b.Mul(carried[1], b.Op("Exp", {b.Mul(b.Mul(decay, iou), iou)}));
    Value* is_out = b.Equal(numbers, best);
    if (criteria.soft_also_drops) is_out = b.Or(is_out, b.Less(criteria.iou_threshold, iou));
    Value* ranks = b.Where(is_out, kNever, b.Min(carried[0], decayed));
    return LoopStep{{ranks, decayed}, {best, b.Gather(carried[1], best)}, any_is_left(b, ranks)};
  };
  Value* competes = outer.Less(criteria.score_threshold, scores);
  Value* ranks = outer.Where(competes, scores, kNever);
  const Values results = BuildLoop(outer,
                                   {criteria.most_boxes,
                                    {ranks, outer.Where(competes, scores, 0)},
                                    any_is_left(outer, ranks),
                                    {}},
                                   pick_one);
  return {results[2], results[3]};
}

Values NonMaxSuppression(NodeContext& node) {
  Builder& b = node.builder();
  Value* boxes = b.Cast(b.Refine(node.input(0), Dims{Dim(), 4}), DType::kFloat32);
  Value* scores = b.Cast(b.Refine(node.input(1), Dims{boxes->dim(0)}), DType::kFloat32);
  // Each version of the op takes one more of these as an input.
  const auto setting = [&](int64_t index, double otherwise) {
    return index < node.input_count()
               ? Argument(node, index, DType::kFloat32)
               : b.Constant(Tensor::FromDoubles(DType::kFloat32, {1}, {otherwise}));
  };
  const Criteria criteria = {
      Argument(node, 2, DType::kInt64), setting(3, node.attr_or("iou_threshold", 0.0F)),
      setting(4, std::numeric_limits<float>::lowest()), node.attr_or("_soft_also_drops", false)};
  Value* sigma = setting(5, 0);
  Values results = BuildIf(
      b, b.Less(0, sigma),
      [&](Builder& branch) { return PickSoft(branch, boxes, scores, criteria, sigma); },
      [&](Builder& branch) { return PickHard(branch, boxes, scores, criteria); });
  b.Refine(results[1], results[0]->type.shape);

  Value* count = b.ShapeOf(results[0]);
  results = {b.Cast(results[0], DType::kInt32), b.Cast(results[1], node.input(1)->dtype())};
  if (node.op() != "NonMaxSuppressionV5") results.pop_back();
  if (node.attr_or("pad_to_max_output_size", false)) {
    for (Value*& result : results) {
      Value* zeros = b.Expand(b.Scalar(result->dtype(), 0), b.Sub(criteria.most_boxes, count));
      result = b.Refine(b.Concat({result, zeros}), ElementsOf(criteria.most_boxes));
    }
  }
  if (node.output_count() > 1) results.push_back(b.Cast(b.Squeeze(count, {0}), DType::kInt32));
  return results;
}

// For boxes that differ by class. ONNX shares boxes among classes, so each class of each image
// becomes its own group.
Value* SuppressOwnBoxes(Builder& b, Value* boxes, Value* scores, const Criteria& criteria) {
  Value* corners = b.Vector({4});
  Value* grouped = b.Unsqueeze(b.Op("Flatten", {scores}, {{"axis", 2}}), {1});
  boxes = b.Expand(b.Transpose(boxes, {0, 2, 1, 3}), b.Concat({b.ShapeOf(scores), corners}));
  boxes = b.Reshape(boxes, b.Concat({b.Sizes(grouped, {0, 2}), corners}));
  Value* picks = Suppress(b, boxes, grouped, criteria);
  Value* groups = b.Slice(picks, 1, 0, 1);
  Value* class_count = b.Sizes(scores, {1});
  return b.Concat(
      {b.Div(groups, class_count), b.Op("Mod", {groups, class_count}), b.Slice(picks, 1, 2, 3)}, 1);
}

// For boxes [batch, n, 1 or classes, 4] and scores [batch, classes, n]: the scores as
// [batch, classes * n], with kNever for what was suppressed within its class.
Value* SurvivingScores(Builder& b, Value* boxes, Value* scores, const Criteria& criteria) {
  Value* picks = boxes->dim(2).Is(1) ? Suppress(b, b.Squeeze(boxes, {2}), scores, criteria)
                                     : SuppressOwnBoxes(b, boxes, scores, criteria);
  Value* none = b.Expand(b.Scalar(DType::kFloat32, kNever), b.ShapeOf(scores));
  Value* surviving = b.Op("ScatterND", {none, picks, b.Op("GatherND", {scores, picks})});
  return b.Op("Flatten", {surviving}, {{"axis", 1}});
}

// The corners for [batch, slots] box numbers and classes; zeros where `has_box` is false.
Value* CornersOf(Builder& b, Value* boxes, Value* numbers, Value* classes, Value* has_box) {
  Value* table = b.RefineAxis(b.Op("Flatten", {boxes}, {{"axis", 3}}), 1, 4);
  Value* per_box = b.Sizes(boxes, {2});
  Value* firsts = b.Unsqueeze(b.Mul(b.Iota(b.Sizes(boxes, {0})), b.Sizes(boxes, {1})), {1});
  Value* rows = b.Add(b.Mul(b.Add(firsts, numbers), per_box), b.Op("Mod", {classes, per_box}));
  return b.Gather(b.Pad(table, b.Vector({0, 0, 1, 0})), b.Where(has_box, rows, -1));
}

// The highest scores of each row, and their positions.
Values Highest(NodeContext& node, Value* scores, Value* count) {
  Builder& b = node.builder();
  if (!node.target().Has(Quirk::kTopKNeedsRows))
    return b.MultiOp("TopK", {scores, count}, {{"axis", 1}}, 2);
  Values top = b.MultiOp("TopK", {b.Pad(scores, b.Vector({0, 0, 1, 0})), count}, {{"axis", 1}}, 2);
  for (Value*& result : top) {
    result = b.Refine(b.Slice(result, 0, 0, -1), Dims{scores->dim(0), ElementsOf(count)->at(0)});
  }
  return top;
}

Values CombinedNonMaxSuppression(NodeContext& node) {
  Builder& b = node.builder();
  Value* boxes = b.Refine(node.input(0), Dims{Dim(), Dim(), Dim(), 4});
  Value* scores =
      b.Transpose(b.Refine(node.input(1), Dims{boxes->dim(0), boxes->dim(1), Dim()}), {0, 2, 1});
  Value* class_count = b.Sizes(scores, {1});
  Value* n = b.Sizes(scores, {2});
  const Criteria criteria = {Argument(node, 2, DType::kInt64), Argument(node, 4, DType::kFloat32),
                             Argument(node, 5, DType::kFloat32)};
  Value* slot_count = Argument(node, 3, DType::kInt64);
  if (node.attr<bool>("pad_per_class")) {
    slot_count = b.Min(slot_count, b.Mul(criteria.most_boxes, class_count));
  }
  Value* slots = b.Iota(slot_count);
  Value* surviving = SurvivingScores(b, boxes, scores, criteria);
  Value* count = b.Reduce("ReduceSum", b.Int64(b.Less(kNever, surviving)), {1}, true);

  // TensorFlow also sorts the slots that the classes leave unused, as boxes with class and score
  // -1.
  Value* unused = b.Sub(b.Mul(b.Min(criteria.most_boxes, n), class_count), count);
  Value* blanks = b.Where(b.Less(slots, unused), b.Scalar(DType::kFloat32, -1), kNever);
  const Values top = Highest(node, b.Concat({surviving, blanks}, 1), slot_count);
  Value* is_valid = b.Less(slots, count);
  Value* is_box = b.Less(top[1], b.Sizes(surviving, {1}));
  Value* classes = b.Div(top[1], b.Max(n, 1));

  Value* corners =
      CornersOf(b, boxes, b.Sub(top[1], b.Mul(classes, n)), classes, b.And(is_valid, is_box));
  return {node.attr<bool>("clip_boxes") ? b.Clip(corners, 0, 1) : corners,
          b.Where(is_valid, top[0], 0),
          b.Cast(b.Where(is_valid, b.Where(is_box, classes, -1), 0), DType::kFloat32),
          b.Cast(b.Squeeze(b.Min(count, slot_count), {1}), DType::kInt32)};
}

// The overlaps are given as a matrix. A pick drops the boxes that overlap too much in its column.
Value* SuppressByOverlaps(NodeContext& node) {
  Builder& outer = node.builder();
  Value* scores = node.input_of_rank(1, 1);
  Value* overlaps = outer.Refine(node.input(0), Dims{scores->dim(0), scores->dim(0)});
  Value* most_overlap = node.scalar_input(3);
  Value* numbers = outer.Iota(outer.ShapeOf(scores));
  const auto any_is_left = [](Builder& b, Value* ranks) {
    Value* never_empty = b.Pad(ranks, b.Vector({0, 1}), b.Scalar(ranks->dtype(), kNever));
    return b.Less(kNever, b.Reduce("ReduceMax", never_empty, {0}, false));
  };
  const LoopBody pick_one = [&](Builder& b, Value* /*iteration*/, const Values& carried) {
    Value* best = b.Op("ArgMax", {carried[0]}, {{"axis", 0}, {"keepdims", 0}});
    Value* is_out = b.Or(b.Equal(numbers, best), b.Less(most_overlap, b.Gather(overlaps, best, 1)));
    Value* ranks = b.Where(is_out, kNever, carried[0]);
    return LoopStep{{ranks}, {best}, any_is_left(b, ranks)};
  };
  Value* ranks = outer.Where(outer.Less(node.scalar_input(4), scores), scores, kNever);
  const LoopStart start = {node.scalar_input(2), {ranks}, any_is_left(outer, ranks), {}};
  return outer.Cast(BuildLoop(outer, start, pick_one)[1], DType::kInt32);
}

}  // namespace

void RegisterBoxSuppression(Registry& registry) {
  registry.Add("NonMaxSuppressionWithOverlaps", SuppressByOverlaps);
  registry.Add({"NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3",
                "NonMaxSuppressionV4", "NonMaxSuppressionV5"},
               NonMaxSuppression);
  registry.Limit("NonMaxSuppressionV5", "float16 scores decay in float32");
  registry.Add("CombinedNonMaxSuppression", CombinedNonMaxSuppression);
  registry.Limit("CombinedNonMaxSuppression", "equal scores may be taken in another order");
}

}  // namespace tf2onnx
