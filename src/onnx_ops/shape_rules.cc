#include <algorithm>
#include <cmath>
#include <limits>

#include "base/checked_math.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/infer.h"
#include "onnx_ops/slice_bounds.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// These two fail on overflow, where Dim's operators would give an unknown size.
Dim Sum(const Dim& a, const Dim& b) {
  return a.is_static() && b.is_static() ? Dim(CheckedAdd(a.value(), b.value())) : a + b;
}

Dim Times(const Dim& a, const Dim& b) {
  return a.is_static() && b.is_static() ? Dim(CheckedMul(a.value(), b.value())) : a * b;
}

// The elements of a vector with `per_axis` numbers for each axis, if its length is known.
Shape AxisElements(const Value* vector, int64_t per_axis = 1) {
  if (!vector->has_rank()) return std::nullopt;
  if (vector->rank() != 1) FailInvalid("expected a vector of sizes, got ", ToString(vector->type));
  if (!vector->dim(0).is_static()) return std::nullopt;
  const int64_t length = vector->dim(0).value();
  if (length > kMaxRank * per_axis) FailInvalid("the result has too many dimensions");
  if (const std::optional<Ints> known = ConstantInts(vector)) return ToDims(*known);
  return ElementsOf(vector).value_or(Dims(length));
}

// The elements of a vector that has one for each axis (or `per_axis` of them).
Dims ElementsForAxes(const Value* vector, int64_t rank, int64_t per_axis = 1) {
  const Dims elements = AxisElements(vector, per_axis).value_or(Dims(rank * per_axis));
  if (std::ssize(elements) != rank * per_axis) {
    FailInvalid("expected ", rank * per_axis, " numbers for a tensor of rank ", rank, ", got ",
                elements.size());
  }
  return elements;
}

// The size that a -1 stands for.
Dim RemainingSize(Dims source, const Dims& others) {
  int64_t divisor = 1;
  for (const Dim& dim : others) {
    if (dim.is_static()) {
      divisor = CheckedMul(divisor, dim.value());
      continue;
    }
    const auto same = std::ranges::find_if(source, [&](const Dim& own) { return own.SameAs(dim); });
    if (same == source.end()) return {};
    source.erase(same);
  }
  return ElementCount(source).DividedExactlyBy(divisor);
}

Dim SlicedSize(const Dim& size, const AxisSlice& slice) {
  if (size.is_static()) return Resolve(slice, size.value()).count;
  const bool forward = slice.step == 1 && slice.begin == 0 && slice.end == kToTheEnd;
  const bool backward = slice.step == -1 && slice.begin == -1 && slice.end == kToTheStart;
  return forward || backward ? size : Dim();
}

Dim WindowCount(const Dim& padded, int64_t extent, int64_t stride) {
  const Dim slack = padded - extent;
  if (!slack.is_static()) return slack.DividedExactlyBy(stride) + 1;
  if (slack.value() < 0) {
    FailInvalid("a window of ", extent, " does not fit an input of size ", padded.value());
  }
  return slack.value() / stride + 1;
}

}  // namespace

Shape ConcatShape(const Node& node) {
  Shape result;
  Dim total = 0;
  int64_t axis = 0;
  for (const Value* part : node.inputs()) {
    if (!part->has_rank()) {
      total = Dim();
      continue;
    }
    axis = NormalizeAxis(node.attributes.Get<int64_t>("axis"), part->rank());
    Dims dims = part->dims();
    total = Sum(total, std::exchange(dims[axis], Dim()));
    result = Merge(result, dims);
  }
  if (result) (*result)[axis] = total;
  // libonnx adds the sizes up in an int, so the checker would reject the model.
  if (total.is_static() && total.value() > std::numeric_limits<int32_t>::max()) {
    FailUnsupported("ONNX can't join tensors to a size of ", total.value());
  }
  return result;
}

Shape ExpandShape(const Node& node) {
  const Shape wanted = AxisElements(node.input(1));
  return Broadcast(node.input(0)->type.shape, wanted);
}

Shape PadShape(const Node& node) {
  Shape result = node.input(0)->type.shape;
  if (!result) {
    const Shape pads = AxisElements(node.input(1), 2);
    return pads ? Shape(Dims(pads->size() / 2)) : std::nullopt;
  }
  const int64_t rank = std::ssize(*result);
  const Dims pads = ElementsForAxes(node.input(1), rank, 2);
  for (int64_t i = 0; i < rank; ++i) (*result)[i] = Sum(Sum((*result)[i], pads[i]), pads[rank + i]);
  return result;
}

Shape RangeShape(const Node& node) {
  const auto element = [&](int64_t input) {
    return ElementsOf(node.input(input)).value_or(Dims(1)).at(0);
  };
  const Dim span = element(1) - element(0);
  const Dim step = element(2);
  if (step.Is(1) && span.IsNonNegative()) return Dims{span};
  const auto start = ConstantScalar(node.input(0));
  const auto limit = ConstantScalar(node.input(1));
  const auto delta = ConstantScalar(node.input(2));
  if (!start || !limit || !delta) return Dims(1);
  if (*delta == 0) FailInvalid("a range has a step of 0");
  const double count = std::ceil((span.is_static() ? span.value() : *limit - *start) / *delta);
  if (!(count < 0x1p62)) FailInvalid("a range has no end");
  return Dims{static_cast<int64_t>(std::max(count, 0.0))};
}

Shape ReduceShape(const Node& node) {
  const Value* x = node.input(0);
  const Value* axes_input = node.optional_input(1);
  const bool keep = node.attributes.GetOr<int64_t>("keepdims", 1) != 0;
  if (axes_input == nullptr && !keep) return Dims{};
  if (!x->has_rank()) return std::nullopt;
  const auto axes = axes_input != nullptr ? ConstantInts(axes_input) : Iota(0, x->rank());
  if (!axes) {
    if (keep) return Dims(x->rank());
    const Shape unknown_axes = ElementsOf(axes_input);
    if (!unknown_axes || unknown_axes->size() != 1 || x->rank() == 0) return std::nullopt;
    return Dims(x->rank() - 1);
  }
  const Ints reduced = NormalizeAxes(*axes, x->rank());
  Dims result;
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    if (!Contains(reduced, axis)) {
      result.push_back(x->dim(axis));
    } else if (keep) {
      result.emplace_back(1);
    }
  }
  return result;
}

Shape ReshapeShape(const Node& node) {
  Shape target = AxisElements(node.input(1));
  if (!target) return std::nullopt;
  const Shape& source = node.input(0)->type.shape;
  const bool zero_copies = node.attributes.GetOr<int64_t>("allowzero", 0) == 0;
  const std::string wanted = ToString(target);
  const auto count = [&](int64_t size) {
    return std::ranges::count_if(*target, [&](const Dim& dim) { return dim.Is(size); });
  };
  if (count(-1) > (count(0) > 0 && !zero_copies ? 0 : 1)) FailInvalid("can't reshape to ", wanted);
  const bool has_open_size = count(-1) > 0;
  Ints open_axes;
  Dims others;
  // The source's sizes without those that a 0 copies, which cancel out when solving for a -1.
  Dims rest = source.value_or(Dims());
  for (int64_t axis = 0; axis < std::ssize(*target); ++axis) {
    Dim& dim = (*target)[axis];
    if (dim.is_static() && dim.value() < -1) FailInvalid("can't reshape to ", wanted);
    if (dim.Is(0) && zero_copies) {
      dim = source && axis < std::ssize(*source) ? (*source)[axis] : Dim();
      if (axis < std::ssize(rest) && !dim.is_static() && has_open_size) {
        rest[axis] = 1;
        continue;
      }
    } else if (!dim.IsNonNegative()) {
      open_axes.push_back(axis);
      dim = Dim();
      continue;
    }
    others.push_back(dim);
  }
  if (!source) return target;
  if (open_axes.size() == 1) (*target)[open_axes[0]] = RemainingSize(rest, others);
  const Dim have = ElementCount(rest);
  const Dim need = ElementCount(others);
  if (have.is_static() && need.is_static() &&
      (open_axes.empty() ? have.value() != need.value()
                         : need.value() > 0 && have.value() % need.value() != 0)) {
    FailInvalid("can't reshape ", ToString(source), " to ", wanted);
  }
  return target;
}

Shape ResizeShape(const Node& node) {
  if (const Value* sizes = node.optional_input(3)) return ElementsOf(sizes);
  Shape result = node.input(0)->type.shape;
  const Tensor* scales = node.input(2)->constant();
  if (!result) return result;
  for (size_t axis = 0; axis < result->size(); ++axis) {
    const double scale = scales != nullptr ? scales->ToDoubles().at(axis) : 0.5;
    const bool whole = scale == std::floor(scale);
    (*result)[axis] = whole ? (*result)[axis] * static_cast<int64_t>(scale) : Dim();
  }
  return result;
}

Shape SliceShape(const Node& node) {
  const Value* x = node.input(0);
  if (!x->has_rank()) return std::nullopt;
  const auto axes = ConstantInts(node.optional_input(3));
  if (!axes) return Dims(x->rank());
  const int64_t count = std::ssize(*axes);
  const Dims begins = ElementsForAxes(node.input(1), count);
  const Dims ends = ElementsForAxes(node.input(2), count);
  const Value* given_steps = node.optional_input(4);
  const Dims steps = given_steps != nullptr ? ElementsForAxes(given_steps, count) : Dims(count, 1);
  Dims result = x->dims();
  for (int64_t i = 0; i < count; ++i) {
    Dim& size = result[NormalizeAxis((*axes)[i], x->rank())];
    if (steps[i].Is(0)) FailInvalid("a slice has a stride of 0");
    if (begins[i].is_static() && ends[i].is_static() && steps[i].is_static()) {
      size = SlicedSize(size, {0, begins[i].value(), ends[i].value(), steps[i].value()});
    } else if (!(begins[i].Is(0) && steps[i].Is(1) && ends[i].SameAs(size))) {
      size = Dim();
    }
  }
  return result;
}

Shape TileShape(const Node& node) {
  Shape result = node.input(0)->type.shape;
  if (!result) {
    const Shape repeats = AxisElements(node.input(1));
    return repeats ? Shape(Dims(repeats->size())) : std::nullopt;
  }
  const Dims repeats = ElementsForAxes(node.input(1), std::ssize(*result));
  std::ranges::transform(*result, repeats, result->begin(), Times);
  return result;
}

Shape TransposeShape(const Node& node) {
  const Ints& perm = node.attributes.Get<Ints>("perm");
  const Dims dims = node.input(0)->type.shape.value_or(Dims(perm.size()));
  if (!IsPermutation(perm) || perm.size() != dims.size()) {
    FailInvalid(ToString(perm), " is not an order of the axes of ", ToString(Shape(dims)));
  }
  return Pick(dims, perm);
}

Shape WindowShape(const Node& node) {
  const Attributes& attributes = node.attributes;
  const Ints& kernel = attributes.Get<Ints>("kernel_shape");
  const size_t spatial = kernel.size();
  const Ints strides = attributes.GetOr("strides", Ints(spatial, 1));
  const Ints dilations = attributes.GetOr("dilations", Ints(spatial, 1));
  const Ints pads = attributes.GetOr("pads", Ints(2 * spatial, 0));
  Dims result = *Merge(node.input(0)->type.shape, Dims(spatial + 2));
  if (node.op == "Conv") result[1] = node.input(1)->dim(0);
  for (size_t i = 0; i < spatial; ++i) {
    Dim& size = result[2 + i];
    if (!attributes.Has("auto_pad")) {
      const int64_t extent = CheckedAdd(CheckedMul(kernel[i] - 1, dilations.at(i)), 1);
      size = WindowCount(size + pads.at(i) + pads.at(spatial + i), extent, strides.at(i));
    } else if (size.is_static()) {
      size = CeilDiv(size.value(), strides.at(i));
    } else {
      size = size.DividedExactlyBy(strides.at(i));
    }
  }
  return result;
}

}  // namespace tf2onnx
