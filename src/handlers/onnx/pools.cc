#include <algorithm>

#include "handlers/onnx/arguments.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/opaque_ops.h"
#include "onnx_ops/formulas/windows.h"

namespace tf2onnx {
namespace {

class Pool {
 public:
  explicit Pool(const NodeContext& node)
      : b_(node.builder()),
        x_(node.input(0)),
        window_(node.source().attributes, node.attr<Ints>("kernel_shape"), x_->rank()) {
    std::tie(begins_, ends_) = window_.PadsFor(b_, x_);
    overhang_ = b_.Vector(Ints(window_.size(), 0));
    if (!node.flag("ceil_mode") || !window_.auto_pad.empty()) return;
    // ceil_mode adds one more window, unless that would start in the padding at the end.
    Value* strides = b_.Vector(window_.strides);
    Value* before_end = b_.Add(b_.Sizes(x_, window_.SpatialAxes()), begins_);
    Value* slack = b_.Sub(b_.Add(before_end, ends_), b_.Vector(window_.Extents()));
    Value* missing = b_.Binary("Mod", b_.Op("Neg", {slack}), strides);
    overhang_ = b_.Where(b_.Less(b_.Add(slack, missing), before_end), missing, overhang_);
  }

  Value* Largest() const {
    const Node* above = x_->producer();
    const bool is_rectified = above != nullptr && above->op == "Relu";
    Value* fill = is_rectified ? nullptr : NeutralOf(b_, "ReduceMax", x_->dtype());
    return IsNative() ? Native("ImageMaxPool", fill, /*may_be_same=*/true)
                      : Gathered("ReduceMax", x_, fill);
  }

  Value* Average(bool counts_pads) const {
    const bool has_pads = !window_.auto_pad.empty() || std::ranges::max(window_.pads) > 0;
    const bool counts_all = !HasOverhang() && (counts_pads || !has_pads);
    Value* y = IsNative() ? Native("ImageAveragePool", nullptr, !counts_pads)
                          : Gathered("ReduceMean", x_, nullptr);
    if (counts_all || (IsNative() && !counts_pads && IsSame())) return y;
    for (int64_t i = 0; i < window_.size(); ++i) {
      const auto own = [&](Value* vector) { return b_.Slice(vector, 0, i, i + 1); };
      Value* places = PlacesAlong(i);
      Value* limit = b_.Add(own(begins_), b_.Sizes(x_, {2 + i}));
      Value* counts = counts_pads
                          ? b_.Less(places, b_.Add(limit, own(ends_)))
                          : b_.And(b_.Less(places, limit), b_.Not(b_.Less(places, own(begins_))));
      Value* share = b_.Reduce("ReduceMean", b_.Cast(counts, y->dtype()), {1}, false);
      y = b_.Refine(b_.Div(y, Along(b_, share, 2 + i, y->rank())), y->dims());
    }
    return y;
  }

  // Gathers and reduces the windows along one axis after the other. Works for any rank and
  // dilation.
  Value* Gathered(std::string_view reduction, Value* x, Value* fill) const {
    x = PaddedFrom(b_, x, 2, begins_, b_.Add(ends_, overhang_), fill);
    for (int64_t i = 0; i < window_.size(); ++i)
      x = b_.Reduce(reduction, b_.Gather(x, PlacesAlong(i), 2 + i), {3 + i}, false);
    return x;
  }

  // For each window, the row-major place in the input of the first of its largest elements.
  Value* PlacesOfLargest() const {
    Value* none = b_.Scalar(DType::kInt32, INT32_MAX);
    const auto padded = [&](Value* x, Value* fill) {
      return PaddedFrom(b_, x, 2, begins_, b_.Add(ends_, overhang_), fill);
    };
    Value* places = b_.Cast(b_.Iota(SizeBetween(b_, x_, 0, x_->rank())), DType::kInt32);
    places = padded(b_.Reshape(places, b_.ShapeOf(x_)), none);
    Value* x = padded(x_, NeutralOf(b_, "ReduceMax", x_->dtype()));
    for (int64_t i = 0; i < window_.size(); ++i) {
      Value* windows = b_.Gather(x, PlacesAlong(i), 2 + i);
      x = b_.Reduce("ReduceMax", windows, {3 + i}, false);
      Value* loses = b_.Less(windows, b_.Unsqueeze(x, {3 + i}));
      places = b_.Where(loses, none, b_.Gather(places, PlacesAlong(i), 2 + i));
      places = b_.Reduce("ReduceMin", places, {3 + i}, false);
    }
    return places;
  }

 private:
  bool HasOverhang() const { return ConstantInts(overhang_) != Ints(window_.size(), 0); }
  bool IsSame() const { return !HasOverhang() && window_.PadsAsSame(x_); }
  bool IsNative() const {
    return window_.size() < 3 && !window_.IsDilated() && IsFloat(x_->dtype());
  }

  Value* Counts() const {
    Value* sizes =
        b_.Add(b_.Sizes(x_, window_.SpatialAxes()), b_.Add(begins_, b_.Add(ends_, overhang_)));
    Value* slack = b_.Sub(sizes, b_.Vector(window_.Extents()));
    if (const auto known = ConstantInts(slack); known && std::ranges::min(*known) < 0)
      FailInvalid("its window does not fit ", ToString(x_->type));
    return b_.Add(DividedSizes(b_, slack, window_.strides), 1);
  }

  // A row for each window, with its places in the padded input.
  Value* PlacesAlong(int64_t i) const {
    Value* starts = b_.Mul(b_.Iota(b_.Slice(Counts(), 0, i, i + 1)), window_.strides[i]);
    Value* steps = b_.Mul(b_.Iota(b_.Vector({window_.kernel[i]})), window_.dilations[i]);
    return b_.Add(b_.Unsqueeze(starts, {1}), steps);
  }

  Value* Native(std::string_view op, Value* fill, bool may_be_same) const {
    Dims dims = x_->dims();
    Value* counts = Counts();
    for (int64_t i = 0; i < window_.size(); ++i) {
      const std::optional<Ints> known = ConstantInts(b_.Slice(counts, 0, i, i + 1));
      dims[2 + i] = known ? Dim(known->at(0)) : Dim();
    }
    const bool is_same = may_be_same && IsSame();
    return InChannelsLast(b_, x_, {x_->dtype(), dims}, [&](Value* image, const Type& type) {
      if (!is_same) image = PaddedImage(b_, image, {begins_, b_.Add(ends_, overhang_)}, fill);
      return Opaque(b_, op, {image}, type,
                    {{"kernel_shape", window_.kernel},
                     {"strides", window_.strides},
                     {"auto_pad", std::string(is_same ? "SAME_UPPER" : "VALID")}});
    });
  }

  Builder& b_;
  Value* x_;
  SlidingWindow window_;
  Value* begins_;
  Value* ends_;
  // What ceil_mode adds behind the pads.
  Value* overhang_;
};

Values MaxPool(NodeContext& node) {
  Builder& b = node.builder();
  const Pool pool(node);
  if (!node.Needs(1)) return {pool.Largest()};
  Value* places = pool.PlacesOfLargest();
  if (node.flag("storage_order")) {
    // The places within a channel count along its first axis first.
    Value* x = node.input(0);
    Ints order = Iota(0, x->rank());
    std::reverse(order.begin() + 2, order.end());
    Value* numbers = b.Reshape(b.Iota(SizeBetween(b, x, 0, x->rank())), b.Sizes(x, order));
    places = b.Gather(AsVector(b, b.Transpose(numbers, order)), places);
  }
  return {pool.Largest(), b.Int64(places)};
}

Value* AveragePool(NodeContext& node) { return Pool(node).Average(node.flag("count_include_pad")); }

Value* Norm(const NodeContext& node, const std::function<Value*(Value*)>& sum) {
  Builder& b = node.builder();
  const auto p = static_cast<double>(node.attr<int64_t>("p"));
  return b.Binary("Pow", sum(b.Binary("Pow", b.Op("Abs", {node.input(0)}), p)), 1 / p);
}

Value* LpPool(NodeContext& node) {
  return Norm(node,
              [&](Value* powers) { return Pool(node).Gathered("ReduceSum", powers, nullptr); });
}

Value* GlobalPool(NodeContext& node) {
  const auto reduce = [&](std::string_view op, Value* x) {
    if (x->rank() < 2) FailInvalid("it needs a batch and channels");
    return node.builder().Reduce(op, x, Iota(2, x->rank()), /*keep_dims=*/true);
  };
  if (node.op() == "GlobalLpPool")
    return Norm(node, [&](Value* x) { return reduce("ReduceSum", x); });
  return reduce(node.op() == "GlobalMaxPool" ? "ReduceMax" : "ReduceMean", node.input(0));
}

}  // namespace

void RegisterOnnxPools(Registry& registry) {
  registry.Add("MaxPool", MaxPool);
  registry.Add("AveragePool", AveragePool);
  registry.Add("LpPool", LpPool);
  registry.Add({"GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool"}, GlobalPool);
  registry.ComputeHalvesInFloat32({"AveragePool", "GlobalLpPool", "LpPool"});
}

}  // namespace tf2onnx
