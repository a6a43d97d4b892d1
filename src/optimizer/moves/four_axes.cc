// An op on more than four axes gets a Reshape before and after it. Those between two such ops
// merge, so that a tensor with more axes remains only where a port or a kernel needs one.
#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/moves/compose_moves.h"
#include "optimizer/moves/passes.h"
#include "optimizer/moves/sizes.h"

namespace tf2onnx {
namespace {

// An axis has a role in an op, and neighbours with the same role can be merged. Other roles are
// numbers from 0 on.
constexpr int64_t kSizeOfOne = -1;   // Merges with any.
constexpr int64_t kStaysApart = -2;  // Merges with none.

class MergedAxes {
 public:
  explicit MergedAxes(const Ints& roles) : roles_(roles), ends_(Iota(1, std::ssize(roles) + 1)) {
    while (!fits() && MergePair()) continue;
  }

  bool fits() const { return std::ssize(roles_) <= kMostGpuAxes; }
  const Ints& roles() const { return roles_; }
  int64_t AxisFor(int64_t axis) const {
    return std::ranges::upper_bound(ends_, axis) - ends_.begin();
  }

  // Dims of a lower rank count as the last axes.
  Dims Of(const Dims& dims) const {
    Dims merged(roles_.size(), 1);
    const int64_t missing = ends_.back() - std::ssize(dims);
    for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
      Dim& size = merged[AxisFor(missing + axis)];
      size = size * dims[axis];
    }
    return merged;
  }

 private:
  // The batch and the channels are merged last, so that most ops choose the same shape.
  bool MergePair() {
    const int64_t count = std::ssize(roles_);
    Ints firsts = Iota(1, count - 2);
    std::ranges::reverse(firsts);
    firsts.insert(firsts.end(), {count - 2, 0});
    for (const int64_t i : firsts) {
      const int64_t a = roles_[i];
      const int64_t b = roles_[i + 1];
      if (a != kSizeOfOne && b != kSizeOfOne && (a != b || a == kStaysApart)) continue;
      roles_[i + 1] = a == kSizeOfOne ? b : a;
      roles_.erase(roles_.begin() + i);
      ends_.erase(ends_.begin() + i);
      return true;
    }
    return false;
  }

  Ints roles_;
  // For each merged axis, the first of the old axes after it.
  Ints ends_;
};

// A role has a bit for each operand that is broadcast along the axis.
Ints BroadcastRoles(const Values& operands, const Dims& result) {
  Ints roles;
  for (int64_t from_end = std::ssize(result); from_end > 0; --from_end) {
    const Dim& size = result[result.size() - from_end];
    int64_t role = size.Is(1) ? kSizeOfOne : 0;
    for (size_t i = 0; i < operands.size() && role >= 0; ++i) {
      const Dim own = operands[i]->rank() < from_end ? 1 : operands[i]->dim(-from_end);
      role = own.Is(1) ? role | (int64_t{1} << i) : own.SameAs(size) ? role : kStaysApart;
    }
    roles.push_back(role);
  }
  return roles;
}

Ints RolesAlong(const Value* x, const Ints& axes) {
  Ints roles;
  for (const Dim& size : x->dims()) roles.push_back(size.Is(1) ? kSizeOfOne : 0);
  for (const int64_t axis : axes) roles[NormalizeAxis(axis, x->rank())] = kStaysApart;
  return roles;
}

Values Broadcasting(Builder& b, const Node& node) {
  Values inputs = node.inputs();
  if (std::ranges::count(inputs, nullptr) > 0 || inputs.size() > 3) return {};
  const auto is_scalar = [](const Value* x) { return x->rank() == 0; };
  // With one operand, the op can run in the shape that it had before.
  const Node* reshape = MadeBy(inputs[0], "Reshape");
  if (reshape != nullptr && std::all_of(inputs.begin() + 1, inputs.end(), is_scalar) &&
      reshape->input(0)->has_rank() && reshape->input(0)->rank() <= kMostGpuAxes) {
    inputs[0] = reshape->input(0);
    return {b.Op(node.op, inputs, node.attributes)};
  }
  const MergedAxes merged(BroadcastRoles(inputs, node.output()->dims()));
  if (!merged.fits()) return {};
  for (Value*& input : inputs) {
    if (!is_scalar(input)) input = InShape(b, input, merged.Of(input->dims()));
  }
  return {b.Op(node.op, inputs, node.attributes)};
}

Values MergedProduct(Builder& b, const Node& node) {
  Values inputs = node.inputs();
  Ints roles = BroadcastRoles(inputs, node.output()->dims());
  roles.back() = roles.rbegin()[1] = kStaysApart;
  const MergedAxes merged(roles);
  if (!merged.fits()) return {};
  for (Value*& input : inputs) {
    if (input->rank() > 2) input = InShape(b, input, merged.Of(input->dims()));
  }
  return {b.Op("MatMul", inputs)};
}

Values MergedExpand(Builder& b, const Node& node) {
  Value* x = node.input(0);
  const MergedAxes merged(BroadcastRoles({x}, node.output()->dims()));
  if (!merged.fits()) return {};
  const Dims result = merged.Of(node.output()->dims());
  Ints sizes;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    const int64_t role = merged.roles()[axis];
    if (role == kStaysApart || (role == 1 && !result[axis].is_static())) return {};
    sizes.push_back(role == 1 ? result[axis].value() : 1);
  }
  return {b.Expand(InShape(b, x, merged.Of(x->dims())), b.Vector(sizes))};
}

Values MergedReduction(Builder& b, const Node& node) {
  Value* x = node.input(0);
  const std::optional<Ints> axes = ConstantInts(node.optional_input(1));
  if (!axes || axes->empty()) return {};
  Ints roles = RolesAlong(x, {});
  for (const int64_t axis : NormalizeAxes(*axes, x->rank())) {
    if (roles[axis] != kSizeOfOne) roles[axis] = 1;
  }
  const MergedAxes merged(roles);
  if (!merged.fits()) return {};
  Ints reduced = Iota(0, kMostGpuAxes);
  std::erase_if(reduced, [&](int64_t axis) { return merged.roles()[axis] != 1; });
  return {b.Reduce(node.op, InShape(b, x, merged.Of(x->dims())), reduced, true)};
}

// For Pad and Tile, whose second input has one or two lists with a number for each axis.
Values MergedLists(Builder& b, const Node& node) {
  Values inputs = node.inputs();
  const int64_t rank = inputs[0]->rank();
  const int64_t neutral = node.op == "Tile" ? 1 : 0;
  const std::optional<Ints> numbers = ConstantInts(inputs[1]);
  if (!numbers) return {};
  Ints axes;
  for (int64_t i = 0; i < std::ssize(*numbers); ++i) {
    if ((*numbers)[i] != neutral) axes.push_back(i % rank);
  }
  const MergedAxes merged(RolesAlong(inputs[0], axes));
  if (!merged.fits()) return {};
  Ints fewer(std::ssize(*numbers) / rank * kMostGpuAxes, neutral);
  for (int64_t i = 0; i < std::ssize(*numbers); ++i) {
    if ((*numbers)[i] != neutral)
      fewer[i / rank * kMostGpuAxes + merged.AxisFor(i % rank)] = (*numbers)[i];
  }
  inputs[0] = InShape(b, inputs[0], merged.Of(inputs[0]->dims()));
  inputs[1] = b.Vector(fewer);
  return {b.Op(node.op, inputs, node.attributes)};
}

// For ops that name their axes, in the attribute or in the input `axes_input`.
Values MergedAlongAxes(Builder& b, const Node& node, std::optional<int64_t> axes_input) {
  Values inputs = node.inputs();
  Attributes attributes = node.attributes;
  const int64_t rank = inputs[0]->rank();
  std::optional<Ints> axes = Ints{attributes.GetOr<int64_t>("axis", node.op == "Softmax" ? -1 : 0)};
  if (axes_input) axes = ConstantInts(node.optional_input(*axes_input));
  if (!axes || rank == 0) return {};
  const MergedAxes merged(RolesAlong(inputs[0], *axes));
  if (!merged.fits()) return {};
  for (int64_t& axis : *axes) axis = merged.AxisFor(NormalizeAxis(axis, rank));
  for (size_t i = 0; i < (node.op == "Concat" ? inputs.size() : 1); ++i)
    inputs[i] = InShape(b, inputs[i], merged.Of(inputs[i]->dims()));
  if (node.op == "Gather" && inputs[1]->rank() > 1)
    inputs[1] = InShape(b, inputs[1], {ElementCount(inputs[1]->dims())});
  if (axes_input) {
    Value*& given = inputs[*axes_input];
    given = b.Constant(Tensor::FromInts(given->dtype(), given->constant()->shape(), *axes));
  } else {
    attributes.Set("axis", axes->front());
  }
  return b.MultiOp(node.op, inputs, attributes, node.output_count());
}

Values WithMergedAxes(Builder& b, const Node& node) {
  const std::string& op = node.op;
  if (IsElementwise(op) || IsOneOf(op, {"Dequantize", "Quantize"})) return Broadcasting(b, node);
  if (IsReduction(op)) return MergedReduction(b, node);
  if (op == "MatMul") return MergedProduct(b, node);
  if (op == "Expand") return MergedExpand(b, node);
  if (op == "Pad" || op == "Tile") return MergedLists(b, node);
  if (op == "Slice") return MergedAlongAxes(b, node, 3);
  if (op == "CumSum") return MergedAlongAxes(b, node, 1);
  if (IsOneOf(op, {"ArgMax", "ArgMin", "Concat", "Gather", "Softmax", "Split"}))
    return MergedAlongAxes(b, node, std::nullopt);
  return {};
}

// What follows a kernel that needs five axes, such as a convolution of a volume, stays as it is.
bool CouldHaveFourAxes(const Value* x) {
  return x->rank() <= kMostGpuAxes || x->producer() == nullptr || IsWeights(x) ||
         IsReshaping(x->producer()->op);
}

Values OnFourAxes(Builder& b, const Node& node) {
  Values tensors = node.inputs();
  std::erase(tensors, nullptr);
  if (!std::ranges::all_of(tensors, IsPlainTensor) || NarrowWeights(node.output()) != nullptr)
    return {};
  const bool can_merge = std::ranges::all_of(tensors, CouldHaveFourAxes);
  for (Value* output : node.outputs()) tensors.push_back(output);
  // With one free size, every Reshape has a constant shape.
  const auto suits = [](const Value* x) {
    return IsPlainTensor(x) && CountFreeSizes(x->dims()) <= 1;
  };
  if (!std::ranges::all_of(tensors, suits) ||
      std::ranges::max(tensors, {}, &Value::rank)->rank() <= kMostGpuAxes)
    return {};
  Values results = can_merge ? WithMergedAxes(b, node) : Values{};
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = InShape(b, results[i], node.output(static_cast<int64_t>(i))->dims());
  const bool moves = node.op == "Transpose" || (node.op == "Slice" && can_merge);
  return results.empty() && moves ? OneOrNone(MovedWithFourAxes(b, node)) : results;
}

// A Reshape of the source may be left below one that was added.
Values OnFourAxesOrJoined(Builder& b, const Node& node) {
  if (!IsReshaping(node.op)) return node.output_count() > 0 ? OnFourAxes(b, node) : Values{};
  Value* x = node.input(0);
  const bool joins = MadeBy(x, "Reshape") != nullptr && IsPlainTensor(x) &&
                     x->rank() > kMostGpuAxes && node.output()->has_rank() &&
                     !SameDims(x->dims(), node.output()->dims());
  return OneOrNone(joins ? InShape(b, x, node.output()->dims()) : nullptr);
}

}  // namespace

bool UseFourAxes(Graph& graph) {
  if (!RewriteNodes(graph, OnFourAxesOrJoined)) return false;
  ReadSizesFromNeededTensors(graph);
  return true;
}

}  // namespace tf2onnx
