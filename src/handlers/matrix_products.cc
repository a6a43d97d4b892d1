#include "absl/strings/ascii.h"
#include "handlers/registry.h"
#include "ir/axes.h"

namespace tf2onnx {
namespace {

Value* SwapLastAxes(Builder& b, Value* x) {
  if (x->rank() < 2) FailInvalid("it needs matrices, but is given ", ToString(x->type));
  Ints perm = Iota(0, x->rank());
  std::swap(perm[x->rank() - 1], perm[x->rank() - 2]);
  return b.Transpose(x, perm);
}

Value* Product(NodeContext& node, Value* left, Value* right, bool swap_left, bool swap_right) {
  Builder& b = node.builder();
  if (swap_left) left = SwapLastAxes(b, left);
  if (swap_right) right = SwapLastAxes(b, right);
  return b.Op("MatMul", {b.Cast(left, node.output_dtype()), b.Cast(right, node.output_dtype())});
}

Value* MatMul(NodeContext& node) {
  return Product(node, node.input_of_rank(0, 2), node.input_of_rank(1, 2),
                 node.attr<bool>("transpose_a"), node.attr<bool>("transpose_b"));
}

Value* BatchMatMul(NodeContext& node) {
  return Product(node, node.input(0), node.input(1), node.attr<bool>("adj_x"),
                 node.attr<bool>("adj_y"));
}

// TensorFlow takes any character as a label, and ONNX only small letters.
std::string WithPlainLabels(const std::string& equation) {
  std::string labels;
  std::string plain;
  for (const char c : equation) {
    if (absl::ascii_isspace(c)) continue;
    if (c == '.' || c == ',' || c == '-' || c == '>') {
      plain += c;
      continue;
    }
    if (labels.find(c) == std::string::npos) labels += c;
    if (labels.size() > 26) FailUnsupported("its equation has more than 26 labels");
    plain += static_cast<char>('a' + labels.find(c));
  }
  return plain;
}

Value* Einsum(NodeContext& node) {
  const std::string equation = WithPlainLabels(node.attr<std::string>("equation"));
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos) FailInvalid("its equation has no '->'");
  for (size_t i = arrow + 2; i < equation.size(); ++i) {
    if (equation[i] != '.' && equation.find(equation[i], i + 1) != std::string::npos) {
      FailUnsupported("a label that the result repeats is not supported");
    }
  }
  return node.builder().Op("Einsum", node.inputs(), {{"equation", equation}});
}

}  // namespace

void RegisterMatrixProducts(Registry& registry) {
  registry.Add("MatMul", MatMul);
  registry.Add({"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, BatchMatMul);
  registry.Add("Einsum", Einsum);
}

}  // namespace tf2onnx
