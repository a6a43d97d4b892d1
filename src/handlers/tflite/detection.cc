// Picking boxes by their scores.

#include <cmath>

#include "handlers/registry.h"
#include "handlers/tflite/operands.h"
#include "handlers/tflite/tensorflow_twins.h"
#include "ir/axes.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/slice_bounds.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// TFLite also drops a box whose overlap equals the threshold, and does so in soft suppression too.
// It always pads its results.
Values SuppressedBoxes(NodeContext& node) {
  Builder& b = node.builder();
  const bool is_soft = node.op() == "NON_MAX_SUPPRESSION_V5";
  Value* slots = b.Cast(b.Reshape(IndexInput(node, 2), Ints{}), DType::kInt32);
  Value* threshold = b.Reshape(FloatInput(node, 3), Ints{});
  Values inputs = {node.input(0), node.input(1),
                   b.Where(b.Less(0, threshold), slots, b.Min(slots, 1)),
                   b.Mul(threshold, std::nextafter(1.F, 0.F)), node.scalar_input(4)};
  if (is_soft) inputs.push_back(node.scalar_input(5));
  Values results = AsTensorFlow(node, is_soft ? "NonMaxSuppressionV5" : "NonMaxSuppressionV4",
                                inputs, {{"_soft_also_drops", true}});
  for (Value*& list : results | std::views::take(results.size() - 1)) {
    Value* padded = b.Concat({list, b.Expand(b.Scalar(list->dtype(), 0), b.Unsqueeze(slots, {0}))});
    list = b.Refine(b.Slice(padded, b.Vector({0}), b.Unsqueeze(slots, {0}), {0}),
                    ElementsOf(b.Unsqueeze(slots, {0})));
  }
  return results;
}

// TFLite_Detection_PostProcess, for a batch of one image.
class Detector {
 public:
  explicit Detector(const NodeContext& node)
      : node_(node),
        b_(node.builder()),
        slots_(CountOption(node, "max_detections")),
        classes_(CountOption(node, "num_classes")) {
    Value* encodings = b_.Squeeze(FloatInput(node, 0, {1, Dim(), Dim()}), {0});
    Value* anchors = FloatInput(node, 2, {encodings->dim(0), 4});
    boxes_ = Corners(encodings, anchors);
    // Further columns are the background, and come first.
    Value* scores = b_.Squeeze(FloatInput(node, 1, {1, encodings->dim(0), Dim()}), {0});
    scores_ = b_.RefineAxis(b_.Slice(scores, 1, -classes_, kToTheEnd), 1, classes_);
  }

  // Suppresses across classes, by each box's best score. Each box then gives its best few classes.
  Values Fast() {
    const int64_t per_box = CountOption(node_, "max_classes_per_detection");
    const int64_t given = std::min(per_box, classes_);
    Value* best = b_.Reduce("ReduceMax", scores_, {1}, false);
    Value* numbers = Column(Picks(b_.Unsqueeze(best, {0}), slots_), 2);
    Value* is_box = b_.Less(b_.Iota(b_.Vector({slots_})), b_.ShapeOf(numbers));
    numbers = InSlots(numbers, 0);
    const Values top =
        b_.MultiOp("TopK", {b_.Gather(scores_, numbers), b_.Vector({given})}, {{"axis", 1}}, 2);
    const auto spread = [&](Value* x) {
      return b_.Expand(b_.Unsqueeze(x, {1}), b_.Vector({slots_, given}));
    };
    const auto listed = [&](Value* x) {
      return b_.Reshape(b_.Pad(x, b_.Vector({0, 0, 0, per_box - given})), Ints{-1});
    };
    Value* is_valid = b_.Less(0, listed(spread(b_.Cast(is_box, DType::kFloat32))));
    return Results(listed(spread(numbers)), listed(top[1]), listed(top[0]), is_valid, is_box);
  }

  // Suppresses within each class, and then takes the best of all.
  Values Regular() {
    constexpr double kUsualPerClass = 100;
    const double per_class = NumberOption(node_, "detections_per_class", kUsualPerClass);
    if (!(per_class >= 1)) FailInvalid("its detections_per_class can't be ", per_class);
    Value* by_class = b_.Transpose(scores_, {1, 0});
    Value* picks = Picks(by_class, static_cast<int64_t>(std::min<double>(per_class, slots_)));
    Value* scores = b_.Op("GatherND", {by_class, b_.Slice(picks, 1, 1, 3)});
    const Values top =
        b_.MultiOp("TopK", {Padded(scores, -kInfinity), b_.Vector({slots_})}, {{"axis", 0}}, 2);
    Value* is_box = b_.Less(top[1], b_.ShapeOf(scores));
    const auto of_best = [&](int64_t column) {
      return b_.Gather(Padded(Column(picks, column), 0), top[1]);
    };
    return Results(of_best(2), of_best(1), top[0], is_box, is_box);
  }

 private:
  // Both are (y, x, height, width). The result is (top, left, bottom, right).
  Value* Corners(Value* encodings, Value* anchors) {
    const auto scaled = [&](int64_t first, const char* vertical, const char* horizontal) {
      const Tensor scales = Tensor::FromDoubles(
          DType::kFloat32, {2}, {NumberOption(node_, vertical), NumberOption(node_, horizontal)});
      return b_.Div(b_.Slice(encodings, 1, first, first + 2), b_.Constant(scales));
    };
    Value* sizes = b_.Slice(anchors, 1, 2, 4);
    Value* centres =
        b_.Add(b_.Mul(scaled(0, "y_scale", "x_scale"), sizes), b_.Slice(anchors, 1, 0, 2));
    Value* halves = b_.Mul(b_.Op("Exp", {scaled(2, "h_scale", "w_scale")}), b_.Mul(sizes, 0.5));
    return b_.Concat({b_.Sub(centres, halves), b_.Add(centres, halves)}, 1);
  }

  // A row of (0, class, box) for each box that is kept. TFLite keeps a score equal to the
  // threshold.
  Value* Picks(Value* scores, int64_t most) {
    const auto overlap = static_cast<float>(NumberOption(node_, "nms_iou_threshold"));
    if (!(overlap > 0 && overlap <= 1)) FailInvalid("its nms_iou_threshold can't be ", overlap);
    const auto least = static_cast<float>(NumberOption(node_, "nms_score_threshold"));
    // A runtime may take a subnormal threshold for 0.
    const float below =
        least == 0 ? -std::numeric_limits<float>::min() : std::nextafter(least, -INFINITY);
    const auto setting = [&](float x) {
      return b_.Constant(Tensor::FromDoubles(DType::kFloat32, {1}, {x}));
    };
    Value* picks =
        b_.Op("NonMaxSuppression", {b_.Unsqueeze(boxes_, {0}), b_.Unsqueeze(scores, {0}),
                                    b_.Vector({most}), setting(overlap), setting(below)});
    return b_.Refine(picks, Dims{Dim(), 3});
  }

  Value* Column(Value* picks, int64_t column) {
    return b_.Gather(picks, b_.Scalar(DType::kInt64, column), 1);
  }

  Value* Padded(Value* list, double fill) {
    return b_.Concat({list, b_.Expand(b_.Scalar(list->dtype(), fill), b_.Vector({slots_}))});
  }

  Value* InSlots(Value* list, double fill) {
    return b_.Refine(b_.Slice(Padded(list, fill), 0, 0, slots_), Dims{slots_});
  }

  // Spare slots hold zeros.
  Values Results(Value* numbers, Value* classes, Value* scores, Value* is_valid, Value* is_box) {
    Values results = {b_.Where(b_.Unsqueeze(is_valid, {1}), b_.Gather(boxes_, numbers), 0),
                      b_.Where(is_valid, b_.Cast(classes, DType::kFloat32), 0),
                      b_.Where(is_valid, scores, 0)};
    for (Value*& result : results) result = b_.Unsqueeze(result, {0});
    results.push_back(b_.Reduce("ReduceSum", b_.Cast(is_box, DType::kFloat32), {0}, true));
    return results;
  }

  const NodeContext& node_;
  Builder& b_;
  int64_t slots_;
  int64_t classes_;
  Value* boxes_;
  Value* scores_;
};

Values Detections(NodeContext& node) {
  Detector detector(node);
  return NumberOption(node, "use_regular_nms", 0) != 0 ? detector.Regular() : detector.Fast();
}

}  // namespace

void RegisterTfliteDetection(Registry& registry) {
  registry.Add({"NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5"}, SuppressedBoxes);
  registry.Add("TFLite_Detection_PostProcess", Detections);
  registry.Limit({"NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5"},
                 "equal scores may be taken in another order");
  registry.Limit("TFLite_Detection_PostProcess",
                 "spare slots hold zeros, where LiteRT may leave them unwritten");
}

}  // namespace tf2onnx
