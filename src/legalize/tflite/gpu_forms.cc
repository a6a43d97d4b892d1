// Where an op has several forms that cost a CPU the same, this picks the one that the GPU delegate
// takes. cpu_ops.cc has the delegate's limits.
#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/tflite/legalize.h"
#include "onnx_ops/rewrite.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

Value* Int32Constant(Builder& b, const Ints& shape, const Ints& numbers) {
  return b.Constant(Tensor::FromInts(DType::kInt32, shape, numbers));
}

Value* Int32Vector(Builder& b, const Ints& numbers) {
  return Int32Constant(b, {std::ssize(numbers)}, numbers);
}

// Whether it is a float tensor that a Reshape can give without computing a size.
bool ReshapesFreely(const Value* x) {
  const auto is_unclear = [](const Dim& dim) { return dim.Is(0) ? 2 : dim.is_static() ? 0 : 1; };
  int unclear = 0;
  for (const Dim& dim : x->dims()) unclear += is_unclear(dim);
  return x->dtype() == DType::kFloat32 && unclear <= 1;
}

Value* EmitReshape(Builder& b, Value* x, const Dims& dims) {
  Ints sizes;
  for (const Dim& dim : dims) sizes.push_back(dim.is_static() ? dim.value() : -1);
  if (x->constant() != nullptr) return b.Reshape(x, sizes);
  const Node* above = EmittedAs(x, "Reshape");
  if (above != nullptr && above->input(0)->has_rank()) x = above->input(0);
  if (SameDims(x->dims(), dims)) return x;
  return Emit(b, "Reshape", {x, Int32Vector(b, sizes)}, {x->dtype(), dims});
}

Dims WithOnesInFront(Dims dims, int64_t rank) {
  dims.insert(dims.begin(), rank - std::ssize(dims), 1);
  return dims;
}

// The delegate slices and pads only tensors of three or four axes.
int64_t AxesToAdd(const Node& node) {
  const bool lacks = node.input(0)->rank() < 3 && ReshapesFreely(node.input(0)) &&
                     ReshapesFreely(node.output()) && node.input(0)->constant() == nullptr;
  return lacks ? 4 - node.input(0)->rank() : 0;
}

Value* EmitWithAddedAxes(Builder& b, const Node& node, Values inputs, int64_t added,
                         const Attributes& attributes) {
  const Value* result = node.output();
  const int64_t rank = result->rank() + added;
  if (added > 0) inputs[0] = EmitReshape(b, inputs[0], WithOnesInFront(inputs[0]->dims(), rank));
  Value* y = Emit(b, *EmittedOp(node), inputs,
                  {result->dtype(), WithOnesInFront(result->dims(), rank)}, attributes);
  return added > 0 ? EmitReshape(b, y, result->dims()) : y;
}

// The delegate has no slice that runs backwards. Null if the node also cuts other axes.
Value* ReversedByGathering(Builder& b, const Node& node, const Ints& begins, const Ints& ends,
                           const Ints& steps) {
  constexpr int64_t kMostIndices = 1 << 12;
  Value* x = node.input(0);
  if (x->dtype() != DType::kFloat32) return nullptr;
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    Dims dims = x->dims();
    if (steps[axis] == 1 && dims[axis].SameAs(node.output()->dim(axis))) continue;
    if (steps[axis] > 0 || !dims[axis].is_static()) return nullptr;
    const SliceRange range =
        Resolve({axis, begins[axis], ends[axis], steps[axis]}, dims[axis].value());
    if (range.count == 0 || range.count > kMostIndices) return nullptr;
    Ints places(range.count);
    for (int64_t i = 0; i < range.count; ++i) places[i] = range.first + i * steps[axis];
    dims[axis] = range.count;
    x = Emit(b, "GatherV2", {x, Int32Vector(b, places)}, {x->dtype(), dims}, {{"axis", axis}});
  }
  return x;
}

// The delegate neither counts a start from the end nor limits an end to the size.
Value* SliceForGpu(Builder& b, const Node& node) {
  Value* x = node.input(0);
  std::optional<Ints> begins = ConstantInts(node.input(1));
  std::optional<Ints> ends = ConstantInts(node.input(2));
  std::optional<Ints> steps = ConstantInts(node.input(3));
  if (!begins || !ends || !steps || !node.attributes.empty() || std::ssize(*steps) != x->rank() ||
      x->rank() == 0 || Contains(*steps, 0) || x->elements)
    return nullptr;
  if (std::ranges::min(*steps) < 0) return ReversedByGathering(b, node, *begins, *ends, *steps);
  const int64_t added = AxesToAdd(node);
  int64_t open_ends = 0;
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    int64_t& begin = (*begins)[axis];
    int64_t& end = (*ends)[axis];
    if (x->dim(axis).is_static()) {
      const int64_t size = x->dim(axis).value();
      if (Resolve({axis, begin, end, (*steps)[axis]}, size).count == 0) return nullptr;
      begin = std::max<int64_t>(begin < 0 ? begin + size : begin, 0);
      end = end < 0 ? end + size : end;
    } else if (end >= INT32_MAX / 2) {
      open_ends |= int64_t{1} << (added + axis);
    }
  }
  if (added == 0 && open_ends == 0 && begins == ConstantInts(node.input(1)) &&
      ends == ConstantInts(node.input(2)))
    return nullptr;
  begins->insert(begins->begin(), added, 0);
  ends->insert(ends->begin(), added, 1);
  steps->insert(steps->begin(), added, 1);
  const Values inputs = {x, Int32Vector(b, *begins), Int32Vector(b, *ends), Int32Vector(b, *steps)};
  return EmitWithAddedAxes(b, node, inputs, added, {{"end_mask", open_ends}});
}

Value* PadForGpu(Builder& b, const Node& node) {
  std::optional<Ints> pads = ConstantInts(node.input(1));
  const int64_t added = AxesToAdd(node);
  if (!pads || added == 0) return nullptr;
  pads->insert(pads->begin(), 2 * added, 0);
  Values inputs = node.inputs();
  inputs[1] = Int32Constant(b, {4, 2}, *pads);
  return EmitWithAddedAxes(b, node, inputs, added, node.attributes);
}

// The delegate wants a vector of int32.
Value* GatherForGpu(Builder& b, const Node& node) {
  Value* x = node.input(0);
  const Tensor* indices = node.input(1)->constant();
  const int64_t axis = node.attributes.Get<int64_t>("axis");
  if (indices == nullptr || x->elements || !x->dim(axis).is_static() ||
      x->dim(axis).value() > INT32_MAX)
    return nullptr;
  const bool flattens = indices->rank() != 1 && ReshapesFreely(node.output());
  if (!flattens && indices->dtype() == DType::kInt32) return nullptr;
  const Ints places = indices->ToInts();
  if (std::ranges::any_of(places, [](int64_t i) { return i != static_cast<int32_t>(i); }))
    return nullptr;
  if (!flattens) {
    return Emit(b, "GatherV2", {x, Int32Constant(b, indices->shape(), places)}, node.output()->type,
                node.attributes);
  }
  Dims dims = x->dims();
  dims[axis] = indices->size();
  Value* y = Emit(b, "GatherV2", {x, Int32Vector(b, places)}, {x->dtype(), dims}, node.attributes);
  return EmitReshape(b, y, node.output()->dims());
}

// The delegate has no BROADCAST_TO.
Value* BroadcastForGpu(Builder& b, const Node& node) {
  Value* x = node.input(0);
  const Value* result = node.output();
  if (!ReshapesFreely(result) || x->constant() != nullptr || result->rank() > 4) return nullptr;
  const Dims dims = WithOnesInFront(x->dims(), result->rank());
  Ints repeats;
  for (int64_t axis = 0; axis < result->rank(); ++axis) {
    const Dim& size = result->dim(axis);
    const bool stays = dims[axis].SameAs(size);
    if (!stays && !(dims[axis].Is(1) && size.is_static())) return nullptr;
    repeats.push_back(stays ? 1 : size.value());
  }
  return Emit(b, "Tile", {EmitReshape(b, x, dims), Int32Vector(b, repeats)}, result->type);
}

// The delegate spreads a tensor's axes over batch, height, width and channels by its rank, so it
// can't broadcast between ranks. Scalars and constant vectors are exempt.
Value* WithEqualRanks(Builder& b, const Node& node) {
  const int64_t rank = node.output()->rank();
  Values inputs = node.inputs();
  for (Value*& x : inputs) {
    const bool is_weights = x->constant() != nullptr || EmittedAs(x, "Dequantize") != nullptr;
    if (x->rank() == rank || x->rank() <= (is_weights ? 1 : 0) || rank > 4 || !ReshapesFreely(x))
      continue;
    // A large constant that is shared would be stored twice.
    if (x->constant() != nullptr ? x->constant()->is_small() || x->uses().size() == 1 : !is_weights)
      x = EmitReshape(b, x, WithOnesInFront(x->dims(), rank));
  }
  if (inputs == node.inputs()) return nullptr;
  return Emit(b, *EmittedOp(node), inputs, node.output()->type, node.attributes);
}

// The delegate has no LOGICAL_NOT.
Value* SelectForGpu(Builder& b, const Node& node) {
  const Node* negation = EmittedAs(node.input(0), "LogicalNot");
  if (negation == nullptr) return nullptr;
  return Emit(b, "SelectV2", {negation->input(0), node.input(2), node.input(1)},
              node.output()->type);
}

// The delegate takes no op on constants alone, such as the product of a recurrent layer's first
// state, if that is 0.
Value* BiasAlone(Builder& b, const Node& dense) {
  const Tensor* data = dense.input(0)->constant();
  Value* bias = dense.optional_input(2);
  if (data == nullptr || data->dtype() != DType::kFloat32 || !data->is_small() || bias == nullptr ||
      dense.attributes.Has("activation") || std::ranges::count(data->ToDoubles(), 0) < data->size())
    return nullptr;
  const std::optional<Ints> sizes = StaticSizes(dense.output()->type.shape);
  if (!sizes) return nullptr;
  Value* result = b.Expand(bias, b.Vector(*sizes));
  return result->constant() != nullptr ? result : nullptr;
}

Value* FormForGpu(Builder& b, const Node& node) {
  const std::string_view op = EmittedOp(node).value_or("");
  const auto has_rank = [](const Value* x) { return x == nullptr || x->has_rank(); };
  if (!std::ranges::all_of(node.inputs(), has_rank) ||
      !std::ranges::all_of(node.outputs(), has_rank))
    return nullptr;
  if (op == "StridedSlice") return SliceForGpu(b, node);
  if (IsOneOf(op, {"MirrorPad", "Pad", "PadV2"})) return PadForGpu(b, node);
  if (op == "GatherV2") return GatherForGpu(b, node);
  if (op == "BroadcastTo") return BroadcastForGpu(b, node);
  if (op == "FullyConnected") return BiasAlone(b, node);
  if (op == "SelectV2") return SelectForGpu(b, node);
  if (IsOneOf(op, {"AddV2", "Maximum", "Minimum", "Mul", "Pow", "RealDiv", "Sub"}))
    return WithEqualRanks(b, node);
  const bool follows_reshape = op == "Reshape" && EmittedAs(node.input(0), "Reshape") != nullptr &&
                               ReshapesFreely(node.output());
  return follows_reshape ? EmitReshape(b, node.input(0), node.output()->dims()) : nullptr;
}

}  // namespace

bool ChooseGpuForms(Graph& graph) {
  return RewriteNodes(graph, [](Builder& b, Node& node) { return OneOrNone(FormForGpu(b, node)); });
}

}  // namespace tf2onnx
