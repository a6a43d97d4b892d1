#include "onnx_ops/formulas/windowed_reductions.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "ir/axes.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/axis_lists.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

void CheckGeneralWindow(const GeneralWindow& window, int64_t rank) {
  RequireNumbers(window.sizes, rank, 1, "window sizes");
  RequireNumbers(window.strides, rank, 1, "strides");
  RequireNumbers(window.dilations, rank, 1, "window dilations");
  RequireNumbers(window.padding.interior, rank, 0, "interior pads");
}

// A pool reads each window anew, so it takes only those that are small or barely overlap.
bool SuitsAPool(const GeneralWindow& window) {
  constexpr double kMostReadsOfAnElement = 256;
  double reads = 1;
  for (size_t i = 0; i < window.sizes.size(); ++i)
    reads *= std::max(static_cast<double>(window.sizes[i]) / window.strides[i], 1.0);
  return reads <= kMostReadsOfAnElement && !window.padding.HasInterior() &&
         window.dilations == Ints(window.sizes.size(), 1);
}

// Null if ONNX has no such pool.
Value* WindowsAsPool(Builder& b, const Target& target, std::string_view op, Value* x,
                     const GeneralWindow& window) {
  const int64_t rank = x->rank();
  const std::optional<Ints> edges = window.padding.ConstantEdges();
  if (!edges || !SuitsAPool(window) || x->dtype() != DType::kFloat32) return nullptr;
  if (op != "Max" && op != "Add") return nullptr;
  Ints spatial;
  Ints low;
  Ints high;
  Ints margins;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t size = window.sizes[axis];
    const auto [least, most] = std::minmax((*edges)[axis], (*edges)[rank + axis]);
    const int64_t margin = size - 1 - least - most;
    const Dim& length = x->dim(axis);
    if (least < 0 || most >= size) return nullptr;
    if (length.is_static() && length.value() <= std::max<int64_t>(margin, 0)) return nullptr;
    if (size == 1 && window.strides[axis] == 1) continue;
    spatial.push_back(axis);
    low.push_back((*edges)[axis]);
    high.push_back((*edges)[rank + axis]);
    margins.push_back(length.is_static() || window.strides[axis] == 1 ? 0 : margin);
  }
  const Ints others = Without(Iota(0, rank), spatial);
  if (others.size() != 2 || spatial.empty() || spatial.size() > 3) return nullptr;

  const Ints order = Chained({others, spatial});
  const Ints kernel = Pick(window.sizes, spatial);
  Attributes attributes = {{"kernel_shape", kernel},
                           {"strides", Pick(window.strides, spatial)},
                           {"pads", Chained({low, high})}};
  if (op == "Add") attributes.Set("count_include_pad", 1);
  Value* y = b.Op(op == "Max" ? "MaxPool" : "AveragePool", {b.Transpose(x, order)}, attributes);
  if (op == "Add") y = b.Mul(y, ElementCount(kernel));
  if (target.Has(Quirk::kPoolKeepsPartialWindow) && std::ranges::max(margins) > 0) {
    // An axis without a margin is left whole.
    for (int64_t& margin : margins) margin = margin > 0 ? margin : -int64_t{UINT32_MAX};
    Value* room = b.Sub(b.Sizes(x, spatial), b.Vector(margins));
    y = b.Refine(b.Slice(y, b.Vector(Ints(spatial.size())), room, Iota(2, rank)), y->type.shape);
  }
  return b.Transpose(y, Inverse(order));
}

// Reduces along one axis in log2(size) steps, each of which doubles the windows so far.
Value* WindowsByDoubling(Builder& b, std::string_view op, Value* x, int64_t axis, int64_t size,
                         int64_t dilation) {
  Value* y = x;
  int64_t covered = 1;
  const auto append = [&](Value* next, int64_t length) {
    Value* front = b.Slice(y, axis, 0, -length * dilation);
    Value* back = b.Slice(next, axis, covered * dilation, kToTheEnd);
    y = b.Op(op, {front, b.Refine(back, front->type.shape)});
    covered += length;
  };
  for (int64_t bit = std::bit_floor(static_cast<uint64_t>(size)) / 2; bit > 0; bit /= 2) {
    append(y, covered);
    if ((size & bit) != 0) append(x, 1);
  }
  return y;
}

Value* WindowsByPlainOp(Builder& b, const Target& target, std::string_view op, Value* x,
                        const GeneralWindow& window) {
  if (Value* pooled = WindowsAsPool(b, target, op, x, window)) return pooled;
  x = GeneralPad(b, x, IdentityElement(b, op, x->dtype()), window.padding);
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    x = WindowsByDoubling(b, op, x, axis, window.sizes[axis], window.dilations[axis]);
    if (window.strides[axis] == 1) continue;
    x = b.Slice(x, b.Vector({0}), b.Vector({kToTheEnd}), {axis}, b.Vector({window.strides[axis]}));
  }
  return x;
}

// Is given one element of each window, with its position as SelectInWindows() counts them.
using WindowVisitor =
    std::function<Values(Builder&, const Values& carried, Value* elements, Value* positions)>;

// Visits the places of the window in row-major order. `initial` holds scalars.
Values VisitWindows(Builder& outer, Value* x, const GeneralWindow& window, Values initial,
                    const WindowVisitor& visit) {
  if (x->rank() == 0) return visit(outer, initial, x, outer.Scalar(DType::kInt64, 0));
  const Ints axes = Iota(0, x->rank());
  Value* positions = outer.Reshape(outer.Iota(outer.Op("Size", {x})), outer.ShapeOf(x));
  positions = GeneralPad(outer, positions, outer.Scalar(DType::kInt64, -1), window.padding);
  x = GeneralPad(outer, x, outer.Scalar(x->dtype(), 0), window.padding);
  Ints reach;
  for (const int64_t axis : axes)
    reach.push_back((window.sizes[axis] - 1) * window.dilations[axis]);
  Value* room = outer.Max(outer.Sub(outer.ShapeOf(x), outer.Vector(reach)), 0);
  Value* strides = outer.Vector(window.strides);
  Value* shape = outer.Div(outer.Add(room, outer.Sub(strides, 1)), strides);
  for (Value*& each : initial) each = outer.Expand(each, shape);

  const LoopBody step = [&](Builder& b, Value* i, const Values& carried) {
    Value* place = b.Squeeze(CoordinatesOf(b, b.Unsqueeze(i, {0}), b.Vector(window.sizes)), {0});
    Value* begins = b.Mul(place, b.Vector(window.dilations));
    const auto at_place = [&](Value* all) {
      return b.Refine(b.Slice(all, begins, b.Add(begins, room), axes, strides),
                      initial[0]->type.shape);
    };
    return LoopStep{visit(b, carried, at_place(x), at_place(positions))};
  };
  return RepeatSteps(outer, outer.Vector({ElementCount(window.sizes)}), initial, step, 4);
}

}  // namespace

Value* ReduceWindows(Builder& b, const Target& target, Value* x, Value* initial,
                     const GeneralWindow& window, const Computation& reducer) {
  CheckGeneralWindow(window, x->rank());
  if (const std::string_view op = reducer.PlainOp(); !op.empty()) {
    Value* y = WindowsByPlainOp(b, target, op, InWorkingPrecision(b, x), window);
    return WithInitialValue(b, op, b.Cast(y, x->dtype()), initial);
  }
  const auto reduce = [&](Builder& in, const Values& carried, Value* elements, Value* positions) {
    Value* next = reducer.Apply(in, {carried[0], elements})[0];
    return Values{in.Where(in.Less(positions, 0), carried[0], next)};
  };
  return VisitWindows(b, x, window, {initial}, reduce)[0];
}

Value* SelectInWindows(Builder& b, Value* x, const GeneralWindow& window,
                       const Computation& keeps) {
  CheckGeneralWindow(window, x->rank());
  const auto select = [&](Builder& in, const Values& best, Value* elements, Value* positions) {
    Value* wins = in.And(in.Less(-1, best[1]), keeps.Apply(in, {best[0], elements})[0]);
    Value* stays = in.Or(in.Less(positions, 0), wins);
    return Values{in.Where(stays, best[0], elements), in.Where(stays, best[1], positions)};
  };
  return VisitWindows(b, x, window, {b.Scalar(x->dtype(), 0), b.Scalar(DType::kInt64, -1)},
                      select)[1];
}

}  // namespace tf2onnx
