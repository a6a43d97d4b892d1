#include "handlers/tensorflow/array/slices.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "handlers/registry.h"
#include "ir/match.h"
#include "onnx_ops/slice_bounds.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// Collects the bounds of several axes, each a vector of one int64, for one Slice node.
class SliceBuilder {
 public:
  explicit SliceBuilder(Builder& builder) : b_(builder) {}

  void Add(int64_t axis, Value* begin, Value* end, Value* step) {
    if (Is(begin, 0) && Is(end, kToTheEnd) && Is(step, 1)) return;
    axes_.push_back(axis);
    begins_.push_back(begin);
    ends_.push_back(end);
    steps_.push_back(step);
  }
  void Add(int64_t axis, int64_t begin, int64_t end, int64_t step) {
    Add(axis, b_.Vector({begin}), b_.Vector({end}), b_.Vector({step}));
  }

  Value* Apply(Value* x) const {
    if (axes_.empty()) return x;
    const bool unit = std::ranges::all_of(steps_, [](const Value* step) { return Is(step, 1); });
    return b_.Slice(x, b_.Concat(begins_), b_.Concat(ends_), axes_,
                    unit ? nullptr : b_.Concat(steps_));
  }

 private:
  static bool Is(const Value* bound, int64_t number) { return ConstantInts(bound) == Ints{number}; }

  Builder& b_;
  Ints axes_;
  Values begins_;
  Values ends_;
  Values steps_;
};

int64_t LengthOf(NodeContext& node, std::initializer_list<int64_t> vectors) {
  Shape shape = Dims(1);
  for (const int64_t input : vectors)
    shape = Merge(shape, node.input_of_rank(input, 1)->type.shape);
  if (!(*shape)[0].is_static())
    Fail(ErrorKind::kNotStatic, "the length of its bounds must be known");
  if ((*shape)[0].value() > kMaxRank) FailInvalid("it has too many bounds");
  for (const int64_t input : vectors) node.builder().Refine(node.input(input), shape);
  return (*shape)[0].value();
}

Value* Entry(Builder& b, Value* vector, int64_t index) {
  return b.Gather(b.Int64(vector), b.Vector({index}));
}

Value* Slice(NodeContext& node) {
  Builder& b = node.builder();
  if (node.input(0)->has_rank()) b.Refine(node.input(1), Dims{node.input(0)->rank()});
  const int64_t rank = LengthOf(node, {1, 2});
  Value* x = node.input_of_rank(0, rank);
  SliceBuilder slice(b);
  Dims result(rank);
  for (int64_t axis = 0; axis < rank; ++axis) {
    Value* begin = Entry(b, node.input(1), axis);
    Value* size = Entry(b, node.input(2), axis);
    const Dim known = (*ElementsOf(size))[0];
    Value* end = b.Vector({kToTheEnd});
    if (known.IsNonNegative()) {
      result[axis] = known;
      end = b.Add(begin, size);
    } else if (!known.Is(-1)) {
      end = b.Where(b.Less(size, 0), end, b.Add(begin, size));
    }
    slice.Add(axis, begin, end, b.Vector({1}));
  }
  return b.Refine(slice.Apply(x), result);
}

class StridedSlicer {
 public:
  StridedSlicer(NodeContext& node, Value* x)
      : node_(node), b_(node.builder()), x_(x), reversal_(b_), slice_(b_) {}

  Value* Run() {
    const int64_t count = LengthOf(node_, {1, 2, 3});
    int64_t axis = 0;
    int64_t result_axis = 0;
    Ints new_axes;
    std::vector<std::pair<int64_t, Value*>> picks;
    for (int64_t i = 0; i < count; ++i) {
      if (Masked("ellipsis_mask", i)) {
        const int64_t skipped = EllipsisLength(i, count, axis);
        axis += skipped;
        result_axis += skipped;
      } else if (Masked("new_axis_mask", i)) {
        new_axes.push_back(result_axis++);
      } else if (Masked("shrink_axis_mask", i)) {
        picks.emplace_back(axis, Index(i, ResolveAxis(axis, x_)));
        ++axis;
      } else {
        AddRange(i, ResolveAxis(axis++, x_));
        ++result_axis;
      }
    }
    Value* y = slice_.Apply(reversal_.Apply(x_));
    for (const auto& [picked_axis, index] : std::views::reverse(picks))
      y = b_.Gather(y, index, picked_axis);
    return b_.Unsqueeze(y, new_axes);
  }

 private:
  bool Masked(std::string_view mask, int64_t i) const {
    return i < 64 && (static_cast<uint64_t>(node_.attr<int64_t>(mask)) >> i & 1) != 0;
  }

  int64_t EllipsisLength(int64_t position, int64_t count, int64_t axis) const {
    if (position == count - 1) return 0;
    int64_t length = x_->rank() - axis;
    for (int64_t i = position + 1; i < count; ++i) {
      if (Masked("ellipsis_mask", i)) FailInvalid("it has more than one ellipsis");
      if (!Masked("new_axis_mask", i)) --length;
    }
    if (length < 0) FailInvalid("it has more indices than ", ToString(x_->type), " has axes");
    return length;
  }

  Dim SizeOf(int64_t axis) const { return x_->has_rank() ? x_->dim(axis) : Dim(); }

  Value* Index(int64_t i, int64_t axis) {
    Value* index = b_.Gather(b_.Int64(node_.input(1)), b_.Scalar(DType::kInt64, i));
    const std::optional<Ints> known = ConstantInts(index);
    const Dim size = SizeOf(axis);
    if (known && size.is_static() && ((*known)[0] < -size.value() || (*known)[0] >= size.value())) {
      FailInvalid("index ", (*known)[0], " is out of range for a size of ", size.value());
    }
    // Gather takes negative indices only from opset 11.
    if (known && (*known)[0] < 0 && (size.is_static() || node_.opset() < 11)) {
      return b_.Add(index, b_.Squeeze(b_.Sizes(x_, {axis}), {0}));
    }
    return index;
  }

  void AddRange(int64_t i, int64_t axis) {
    Value* begin = Masked("begin_mask", i) ? nullptr : Entry(b_, node_.input(1), i);
    Value* end = Masked("end_mask", i) ? nullptr : Entry(b_, node_.input(2), i);
    Value* step = Entry(b_, node_.input(3), i);
    const std::optional<Ints> known_step = ConstantInts(step);
    if (known_step == Ints{0}) FailInvalid("it has a stride of 0");
    // An empty axis needs no slice, and ONNX would infer a size of 1 for reading it backwards.
    if (SizeOf(axis).Is(0)) return;
    if (known_step && (*known_step)[0] > 0) {
      slice_.Add(axis, begin != nullptr ? begin : b_.Vector({0}),
                 end != nullptr ? end : b_.Vector({kToTheEnd}), step);
    } else if (!known_step || !AddPlainBackwardRange(axis, begin, end, (*known_step)[0])) {
      AddRangeThroughReversal(axis, begin, end, step);
    }
  }

  // Adds a backward range with constant bounds, or returns false. If the start lies before the
  // first element, ONNX clamps it to that element, while TensorFlow gives an empty result.
  bool AddPlainBackwardRange(int64_t axis, const Value* begin, const Value* end, int64_t step) {
    const auto first = begin != nullptr ? ConstantInts(begin) : Ints{-1};
    const auto last = end != nullptr ? ConstantInts(end) : Ints{kToTheStart};
    if (!first || !last) return false;
    const Dim size = SizeOf(axis);
    // A huge end gives an empty result too, but ONNX Runtime would read it as "down to the start".
    if ((size.is_static() && (*first)[0] < -size.value()) ||
        (*last)[0] >= std::numeric_limits<int32_t>::max()) {
      slice_.Add(axis, 0, 0, 1);
    } else if (size.is_static() || (*first)[0] >= -1) {
      slice_.Add(axis, (*first)[0], (*last)[0], step);
    } else {
      return false;
    }
    return true;
  }

  // Going backwards from index i is going forwards from index -1 - i of the reversed axis.
  void AddRangeThroughReversal(int64_t axis, Value* begin, Value* end, Value* step) {
    Value* backward = b_.Less(step, 0);
    reversal_.Add(axis, b_.Where(backward, -1, 0), b_.Where(backward, kToTheStart, kToTheEnd),
                  b_.Where(backward, -1, 1));
    const auto mirrored = [&](Value* bound, int64_t open) {
      return bound != nullptr ? b_.Where(backward, b_.Sub(-1, bound), bound) : b_.Vector({open});
    };
    slice_.Add(axis, mirrored(begin, 0), mirrored(end, kToTheEnd), b_.Op("Abs", {step}));
  }

  NodeContext& node_;
  Builder& b_;
  Value* x_;
  SliceBuilder reversal_;
  SliceBuilder slice_;
};

}  // namespace

Value* StridedSliceOf(NodeContext& node, Value* x) { return StridedSlicer(node, x).Run(); }

void RegisterSlices(Registry& registry) {
  registry.Add("Slice", Slice);
  registry.Add("StridedSlice",
               [](NodeContext& node) { return StridedSliceOf(node, node.input(0)); });
}

}  // namespace tf2onnx
