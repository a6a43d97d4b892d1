// Converts a model with an op of its own: RmsNorm(x, gain), with the attribute "epsilon".
#include <iostream>

#include "tf2onnx/convert.h"

namespace {

// x / sqrt(mean(x * x) + epsilon) * gain, along the last axis.
absl::StatusOr<tf2onnx::TensorRefs> RmsNorm(tf2onnx::HandlerContext& node) {
  const tf2onnx::TensorRef x = node.input(0);
  if (!node.TypeOf(x).dtype.starts_with("float")) return absl::UnimplementedError("x is no float");
  const auto epsilon = node.Scalar(node.FloatAttribute("epsilon").value_or(1e-6F), x);

  const auto mean = node.Op("ReduceMean", {node.Op("Mul", {x, x}), node.IntVector({-1})});
  const auto root = node.Op("Sqrt", {node.Op("Add", {mean, epsilon})});
  return tf2onnx::TensorRefs{node.Op("Mul", {node.Op("Div", {x, root}), node.input(1)})};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: custom_op MODEL OUTPUT.onnx\n";
    return 2;
  }
  tf2onnx::ConvertOptions options;
  options.source.path = argv[1];
  options.output = argv[2];
  options.handlers["RmsNorm"] = RmsNorm;

  const absl::Status status = tf2onnx::Convert(options).status();
  if (!status.ok()) std::cerr << status.message() << '\n';
  return static_cast<int>(tf2onnx::ExitCodeOf(status));
}
