// The warp behind Keras's rotation, zoom and translation layers.
#include "handlers/registry.h"
#include "handlers/tensorflow/image/image_sampling.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// Maps positions outside the image back by mirroring: dcba|abcd|dcba.
Value* Reflect(Builder& b, Value* x, Value* length) {
  Value* period = b.Mul(length, 2);
  Value* distance = b.Op("Abs", {x});
  Value* rest = b.Sub(distance, b.Mul(b.Op("Floor", {b.Div(distance, period)}), period));
  Value* back = b.Sub(period, rest);
  Value* before = b.Where(b.Less(length, rest), back, b.Sub(rest, 1));
  return b.Where(b.Less(x, 0), before, b.Where(b.Less(rest, length), rest, b.Sub(back, 1)));
}

// abcd|abcd|abcd, except that TensorFlow counts the periods as if they were one pixel shorter.
Value* Wrap(Builder& b, Value* x, Value* length) {
  Value* last = b.Sub(length, 1);
  Value* periods = b.Op("Floor", {b.Div(b.Op("Abs", {x}), b.Max(last, 1))});
  Value* after = b.Where(b.Less(last, x), b.Sub(x, b.Mul(periods, length)), x);
  return b.Where(b.Less(x, 0), b.Add(x, b.Mul(b.Add(periods, 1), length)), after);
}

class Warp {
 public:
  explicit Warp(NodeContext& node)
      : b_(node.builder()),
        images_(node.input_of_rank(0, 4)),
        transforms_(b_.Refine(node.input(1), Dims{Dim(), 8})),
        size_(b_.Int64(b_.Refine(node.input(2), Dims{2}))),
        fill_(b_.Cast(
            node.input_count() > 3 ? node.input_of_rank(3, 0) : b_.Scalar(DType::kFloat32, 0),
            images_->dtype())),
        fill_mode_(node.attr<std::string>("fill_mode")) {
    if (!IsOneOf(fill_mode_, {"CONSTANT", "NEAREST", "REFLECT", "WRAP"})) {
      FailInvalid("its fill_mode can't be ", fill_mode_);
    }
  }

  Value* Run(const std::string& interpolation, int opset) {
    Value* divisor = b_.Add(Linear(6), 1);
    Value* x = MoveInside(b_.Div(b_.Add(Linear(0), Entry(2)), divisor), 2);
    Value* y = MoveInside(b_.Div(b_.Add(Linear(3), Entry(5)), divisor), 1);
    const bool grid_sample_can = opset >= 16 && images_->dtype() == DType::kFloat32 &&
                                 (fill_mode_ != "CONSTANT" || ConstantScalar(fill_) == 0);
    Value* warped = nullptr;
    if (interpolation == "NEAREST") {
      warped = Read(RoundHalfAway(y), RoundHalfAway(x));
    } else if (interpolation == "BILINEAR") {
      warped = grid_sample_can ? WithGridSample(y, x) : Bilinear(y, x);
    } else {
      FailInvalid("its interpolation can't be ", interpolation);
    }
    const Dims known = *ElementsOf(size_);
    return b_.Refine(b_.Where(b_.Unsqueeze(b_.Equal(divisor, 0), {3}), fill_, warped),
                     Dims{images_->dim(0), known[0], known[1], images_->dim(3)});
  }

 private:
  // One entry of each transform. Like all positions here, it broadcasts to [images, height, width].
  Value* Entry(int64_t i) { return b_.Unsqueeze(b_.Slice(transforms_, 1, i, i + 1), {2}); }
  Value* Counter(int64_t i) { return Float(b_, b_.Iota(b_.Gather(size_, b_.Vector({i})))); }
  Value* Linear(int64_t first_entry) {
    Value* across = b_.Mul(Entry(first_entry), Counter(1));
    return b_.Add(across, b_.Mul(Entry(first_entry + 1), b_.Unsqueeze(Counter(0), {1})));
  }

  Value* MoveInside(Value* positions, int64_t axis) {
    if (fill_mode_ == "CONSTANT") return positions;
    Value* length = LengthAlong(b_, images_, axis);
    if (fill_mode_ == "REFLECT") positions = Reflect(b_, positions, length);
    if (fill_mode_ == "WRAP") positions = Wrap(b_, positions, length);
    return Clamp(b_, positions, length);
  }

  Value* RoundHalfAway(Value* x) {
    Value* rounded = RoundHalfUpExactly(b_, b_.Op("Abs", {x}));
    return b_.Where(b_.Less(x, 0), b_.Op("Neg", {rounded}), rounded);
  }

  // False for NaN.
  Value* IsBetween(Value* x, double low, Value* high) {
    return b_.And(b_.Less(low, x), b_.Less(x, high));
  }

  Value* Read(Value* rows, Value* columns) {
    Value* inside = b_.And(IsBetween(rows, -1, LengthAlong(b_, images_, 1)),
                           IsBetween(columns, -1, LengthAlong(b_, images_, 2)));
    Value* numbers = b_.Unsqueeze(b_.Iota(b_.Sizes(images_, {0})), {1, 2});
    rows = b_.Where(inside, rows, 0);
    Value* pixels = ReadPixels(b_, images_, numbers, rows, b_.Where(inside, columns, 0));
    return b_.Where(b_.Unsqueeze(inside, {3}), pixels, fill_);
  }

  template <typename ReadAt>
  Value* Blend(Value* positions, ReadAt read) {
    Value* below = b_.Op("Floor", {positions});
    Value* above = b_.Add(below, 1);
    Value* first = b_.Mul(b_.Unsqueeze(b_.Sub(above, positions), {3}), read(below));
    return b_.Add(first, b_.Mul(b_.Unsqueeze(b_.Sub(positions, below), {3}), read(above)));
  }

  Value* Bilinear(Value* y, Value* x) {
    const auto read_rows = [&](Value* rows) {
      return Blend(x, [&](Value* columns) { return Float(b_, Read(rows, columns)); });
    };
    return b_.Cast(Blend(y, read_rows), images_->dtype());
  }

  // Maps positions to GridSample's range of -1 to 1. Those far outside are moved close to the
  // image, as the runtime casts them to integers.
  Value* GridCoordinate(Value* positions, int64_t axis) {
    Value* length = LengthAlong(b_, images_, axis);
    Value* near = b_.Where(IsBetween(positions, -1, length), positions, -2);
    return b_.Unsqueeze(b_.Div(b_.Sub(b_.Mul(near, 2), b_.Sub(length, 1)), length), {3});
  }

  Value* WithGridSample(Value* y, Value* x) {
    Value* grid = b_.Concat({GridCoordinate(x, 2), GridCoordinate(y, 1)}, 3);
    grid = b_.Expand(grid, b_.Concat({b_.Sizes(images_, {0}), size_, b_.Vector({2})}));
    const std::string padding = fill_mode_ == "CONSTANT" ? "zeros" : "border";
    Value* planes = b_.Op("GridSample", {b_.Transpose(images_, ToChannelsFirst(4)), grid},
                          {{"padding_mode", padding}});
    return b_.Transpose(planes, ToChannelsLast(4));
  }

  Builder& b_;
  Value* images_;
  Value* transforms_;
  Value* size_;
  Value* fill_;
  std::string fill_mode_;
};

}  // namespace

void RegisterProjectiveTransforms(Registry& registry) {
  registry.Add({"ImageProjectiveTransformV2", "ImageProjectiveTransformV3"}, [](NodeContext& node) {
    return Warp(node).Run(node.attr<std::string>("interpolation"), node.opset());
  });
}

}  // namespace tf2onnx
