#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/onnx/rules.h"
#include "onnx_ops/libonnx.h"
#include "onnx_ops/op_traits.h"

namespace tf2onnx {
namespace {

[[noreturn]] void Lacks(const Node& node, std::string_view what) {
  Fail(ErrorKind::kWrongOpset, "needs ", node.op, " with ", what);
}

void KeepInputs(Node& node, size_t count) {
  Values inputs = node.inputs();
  inputs.resize(std::min(count, inputs.size()));
  node.SetInputs(inputs);
}

void IntsToAttribute(Node& node, int64_t input, const char* name) {
  const Value* value = node.optional_input(input);
  if (value == nullptr) return;
  if (value->constant() == nullptr) Lacks(node, absl::StrCat(name, " computed at run time"));
  node.attributes.Set(name, value->constant()->ToInts());
}

void FloatToAttribute(Node& node, int64_t input, const char* name) {
  const Value* value = node.optional_input(input);
  if (value == nullptr) return;
  const std::optional<double> number = ConstantScalar(value);
  if (!number || (*number != static_cast<float>(*number) && !std::isnan(*number))) {
    Lacks(node, absl::StrCat("a '", name, "' that is no float32 constant"));
  }
  node.attributes.Set(name, static_cast<float>(*number));
}

void RespellResize(Builder& b, Node& node, int opset) {
  if (opset >= 13) return;
  if (opset >= 11) {  // The optional inputs are not optional yet.
    Value* nothing = b.Constant(Tensor::FromDoubles(DType::kFloat32, {0}, {}));
    node.SetInput(1, nothing);
    if (node.optional_input(2) == nullptr) node.SetInput(2, nothing);
    return;
  }
  Value* scales = node.optional_input(2);
  if (scales == nullptr ||
      node.attributes.Get<std::string>("coordinate_transformation_mode") != "asymmetric") {
    Lacks(node, "these sample positions");
  }
  node.attributes = {{"mode", node.attributes.Get<std::string>("mode")}};
  node.SetInputs({node.input(0), scales});
  if (opset < 10) node.op = "Upsample";
  if (opset < 9) {
    const std::vector<double> factors = scales->constant()->ToDoubles();
    node.attributes.Set("scales", std::vector<float>(factors.begin(), factors.end()));
    KeepInputs(node, 1);
  }
}

// Most arguments began as attributes, and became inputs at some opset.
void MoveArgumentsToAttributes(Node& node, int opset) {
  const std::string& op = node.op;
  if ((IsOneOf(op, {"Squeeze", "Unsqueeze", "ReduceSum"}) && opset < 13) ||
      (IsReduction(op) && op != "ReduceSum" && opset < 18)) {
    IntsToAttribute(node, 1, "axes");
  } else if (op == "Split" && opset < 13) {
    IntsToAttribute(node, 1, "split");
  } else if (op == "Pad" && opset < 11) {
    IntsToAttribute(node, 1, "pads");
    FloatToAttribute(node, 2, "value");
  } else if (op == "Clip" && opset < 11) {
    FloatToAttribute(node, 1, "min");
    FloatToAttribute(node, 2, "max");
  } else if (op == "Slice" && opset < 10) {
    if (node.optional_input(4) != nullptr) Lacks(node, "steps");
    IntsToAttribute(node, 1, "starts");
    IntsToAttribute(node, 2, "ends");
    IntsToAttribute(node, 3, "axes");
  } else if (op == "TopK" && opset < 10) {
    IntsToAttribute(node, 1, "k");
    if (node.attributes.Get<Ints>("k").at(0) < 1) Lacks(node, "a k below 1");
    node.attributes.Set("k", node.attributes.Get<Ints>("k").at(0));
  } else {
    return;
  }
  KeepInputs(node, 1);
}

void RespellDft(Node& node) {
  const std::optional<Ints> axis = ConstantInts(node.optional_input(2));
  node.attributes.Set("axis", NormalizeAxis(axis ? axis->at(0) : -2, node.input(0)->rank()));
  KeepInputs(node, node.optional_input(1) != nullptr ? 2 : 1);
}

void RespellGridSample(Node& node) {
  const auto mode = node.attributes.GetOr<std::string>("mode", "linear");
  node.attributes.Set("mode", mode == "nearest" ? mode : "bi" + mode);
}

bool HasNegativeAxis(const Node& node) {
  return node.attributes.GetOr<int64_t>("axis", 0) < 0 ||
         std::ranges::any_of(node.attributes.GetOr<Ints>("axes", {}), [](auto a) { return a < 0; });
}

bool Broadcasts(const Node& node) {
  const Value* a = node.input(0);
  const Value* b = node.input(1);
  return !a->has_rank() || !b->has_rank() || !SameDims(a->dims(), b->dims());
}

}  // namespace

void Respell(Builder& builder, Node& node, int opset) {
  if (node.op == "Resize") RespellResize(builder, node, opset);
  if (node.op == "DFT" && opset < 20) RespellDft(node);
  if (node.op == "GridSample" && opset < 20) RespellGridSample(node);
  MoveArgumentsToAttributes(node, opset);
  if (opset < 18) node.attributes.Erase("num_outputs");
  if (opset < 14) node.attributes.Erase("allowzero");
  if (const auto* reduction = node.attributes.GetIf<std::string>("reduction");
      reduction && opset < (IsOneOf(*reduction, {"add", "mul"}) ? 16 : 18)) {
    Lacks(node, "the reduction '" + *reduction + "'");
  }
  if (opset < 12 && node.attributes.Has("batch_dims")) Lacks(node, "batch_dims");
  if (opset < 11 && HasNegativeAxis(node)) Lacks(node, "an axis counted from the end");
  if (opset < 8 && IsOneOf(node.op, {"Max", "Min"}) && Broadcasts(node))
    Lacks(node, "broadcasting");
  if (const auto name = AttributeMissingAt(node, opset)) Lacks(node, "the attribute " + *name);
}

}  // namespace tf2onnx
