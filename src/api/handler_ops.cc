#include "api/handler_ops.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/onnx/kernels.h"
#include "onnx_ops/libonnx.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

bool HasOnly(const Node& node, std::string_view attribute = "") {
  return std::ranges::all_of(node.attributes,
                             [&](const auto& entry) { return entry.first == attribute; });
}

bool IsFamiliarElementwise(const Node& node) {
  const auto is_scalar = [](const Value* x) { return x->has_rank() && x->rank() == 0; };
  const size_t count = node.inputs().size();
  if (IsOneOf(node.op, {"Elu", "LeakyRelu"})) return true;
  if (IsOneOf(node.op, {"Max", "Min"})) return count == 2;
  if (node.op == "Pow") return node.input(0)->dtype() == node.input(1)->dtype();
  if (node.op == "Clip") return count == 3 && is_scalar(node.input(1)) && is_scalar(node.input(2));
  return HasOnly(node) && !IsOneOf(node.op, {"Gelu", "HardSigmoid", "Identity", "Mod", "PRelu"});
}

// The axes in one of the node's inputs, counted from the front; empty where they are not known.
Ints ConstantAxes(const Node& node, int64_t input, int64_t rank) {
  Ints axes = ConstantInts(node.optional_input(input)).value_or(Ints{});
  for (int64_t& axis : axes) axis = NormalizeAxis(axis, rank);
  Ints sorted = axes;
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end()) FailUsage(node.op, " repeats an axis");
  return axes;
}

Value* RebuildOnAxes(Builder& b, const Node& node) {
  Value* x = node.input(0);
  if (node.op == "Slice") {
    const Ints axes = ConstantAxes(node, 3, x->rank());
    const bool is_constant = std::ranges::all_of(node.inputs().begin() + 1, node.inputs().end(),
                                                 [](const Value* y) { return y->constant(); });
    if (axes.empty() || !is_constant) return nullptr;
    return b.Slice(x, node.input(1), node.input(2), axes, node.optional_input(4));
  }
  Ints axes = ConstantAxes(node, 1, node.op == "Unsqueeze" ? node.output()->rank() : x->rank());
  if (axes.empty() || !HasOnly(node, "keepdims")) return nullptr;
  std::ranges::sort(axes);
  if (node.op == "Squeeze") return b.Squeeze(x, axes);
  if (node.op == "Unsqueeze") return b.Unsqueeze(x, axes);
  return b.Reduce(node.op, x, axes, node.attributes.GetOr<int64_t>("keepdims", 1) != 0);
}

// The same result in our own spelling, or null.
Value* Rebuild(Builder& b, const Node& node) {
  const Values& inputs = node.inputs();
  if (inputs.empty() || std::ranges::count(inputs, nullptr) > 0) return nullptr;
  if (IsElementwise(node.op))
    return IsFamiliarElementwise(node) ? b.Op(node.op, inputs, node.attributes) : nullptr;
  if (node.op == "Shape" && HasOnly(node)) return b.ShapeOf(inputs[0]);
  if (!std::ranges::all_of(inputs, &Value::has_rank) || !node.output()->has_rank()) return nullptr;

  const int64_t rank = inputs[0]->rank();
  if (IsOneOf(node.op, {"Concat", "Gather"})) {
    const int64_t axis = NormalizeAxis(node.attributes.GetOr<int64_t>("axis", 0), rank);
    return node.op == "Concat" ? b.Concat(inputs, axis) : b.Gather(inputs[0], inputs[1], axis);
  }
  if (node.op == "Transpose" && node.attributes.Has("perm"))
    return b.Transpose(inputs[0], node.attributes.Get<Ints>("perm"));
  if (node.op == "MatMul" && rank > 1 && inputs[1]->rank() > 1) return b.Op(node.op, inputs);
  if (node.op == "Expand") return b.Expand(inputs[0], inputs[1]);
  if (node.op == "Reshape" && HasOnly(node) && inputs[1]->constant() != nullptr)
    return b.Op(node.op, inputs);
  const bool takes_axes = IsOneOf(node.op, {"ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd",
                                            "ReduceSum", "Slice", "Squeeze", "Unsqueeze"});
  return takes_axes ? RebuildOnAxes(b, node) : nullptr;
}

// From this opset on, a node that fits the op's schema means what it does at ours.
int OpsetOfMeaning(const std::string& op) {
  constexpr int kUsual = 13;
  // These changed a default, or took new values for an attribute.
  static const absl::flat_hash_map<std::string_view, int> later = {{"BatchNormalization", 14},
                                                                   {"DFT", 20},
                                                                   {"GridSample", 20},
                                                                   {"GroupNormalization", 21},
                                                                   {"Pad", 19},
                                                                   {"Resize", 19},
                                                                   {"RoiAlign", 16},
                                                                   {"ScatterElements", 18},
                                                                   {"ScatterND", 18}};
  const auto found = later.find(op);
  return found != later.end() ? found->second : std::min(kUsual, OpsetOfDefinition(op));
}

void RequireKernel(const Node& node, const Target& target) {
  const std::vector<TypeGroup>& groups = KernelOf(node.op, target);
  if (groups.empty()) Fail(ErrorKind::kWrongOpset, "needs the ONNX op ", node.op);
  for (const TypeGroup& group : groups) {
    for (const auto& [values, positions] :
         {std::pair(node.inputs(), group.inputs), {node.outputs(), group.outputs}}) {
      for (int64_t i = 0; i < std::ssize(values); ++i) {
        if (values[i] != nullptr && positions.Has(i) && !group.Allows(values[i]->dtype()))
          Fail(ErrorKind::kWrongOpset, "needs ", node.op, " for ", NameOf(values[i]->dtype()));
      }
    }
  }
}

Values AddAsItIs(NodeContext& context, const Node& node) {
  context.RequireOpset(OpsetOfMeaning(node.op), node.op);
  if (SchemaViolationAt(node, context.opset()))
    Fail(ErrorKind::kWrongOpset, "needs ", node.op, " as opset ", kCanonicalOpset, " spells it");
  RequireKernel(node, context.target());
  std::vector<Type> types;
  for (const Value* output : node.outputs()) types.push_back(output->type);
  return context.builder()
      .Raw(CustomOpName(/*domain=*/"", node.op), node.inputs(), node.attributes, types)
      ->outputs();
}

}  // namespace

Values AddHandlerOp(NodeContext& context, std::string_view op, Values inputs,
                    const Attributes& attributes, int64_t output_count) {
  if (IsRandom(op) || IsOneOf(op, {"Dropout", "If", "Loop", "Scan"}) ||
      absl::StrContains(op, "Sequence") != (op == "ReverseSequence") ||
      op.starts_with("Optional")) {
    FailUsage("handlers can't use ", op);
  }
  if (op == "Constant") FailUsage("constants are made with Constant(), not with Op()");
  while (!inputs.empty() && inputs.back() == nullptr) inputs.pop_back();

  Builder& builder = context.builder();
  Node* draft = builder.Raw(op, inputs, attributes, std::vector<Type>(output_count));
  const absl::Cleanup erase = [&] { builder.graph().Erase(draft); };
  if (const auto violation = SchemaViolationAt(*draft, kCanonicalOpset))
    FailUsage(op, ": ", *violation);
  InferWithLibonnx(*draft);
  if (Value* result = Rebuild(builder, *draft)) return {result};
  return AddAsItIs(context, *draft);
}

}  // namespace tf2onnx
