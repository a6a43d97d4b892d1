// library_user OPSET [fp16] < model.pb > model.onnx, where an OPSET of 0 leaves the choice open.
// Its handler makes of the op "Onnx" any ONNX op: the attribute "op" names it, and "ints", "lists",
// "floats" and "strings" name the attributes to hand on.
#include <iostream>
#include <sstream>

#include "tf2onnx/convert.h"

namespace tf2onnx {
namespace {

absl::StatusOr<TensorRefs> AnyOp(HandlerContext& node) {
  const auto names = [&](const char* kind) { return node.StringsAttribute(kind).value(); };
  OnnxAttributes attributes;
  for (const auto& name : names("ints")) attributes[name] = node.IntAttribute(name).value();
  for (const auto& name : names("lists")) attributes[name] = node.IntsAttribute(name).value();
  for (const auto& name : names("floats")) attributes[name] = node.FloatAttribute(name).value();
  for (const auto& name : names("strings")) attributes[name] = node.StringAttribute(name).value();
  TensorRefs inputs;
  for (int64_t i = 0; i < node.input_count(); ++i) inputs.push_back(node.input(i));
  const std::vector<int64_t> gaps = node.IntsAttribute("gaps").value();
  for (const int64_t gap : gaps) inputs.emplace(inputs.begin() + gap);
  return node.MultiOp(node.StringAttribute("op").value(), inputs,
                      node.IntAttribute("outputs").value(), attributes);
}

}  // namespace
}  // namespace tf2onnx

int main(int argc, char** argv) {
  std::ostringstream graph_def;
  graph_def << std::cin.rdbuf();
  tf2onnx::ConvertOptions options;
  if (const int opset = std::stoi(argv[1])) options.opset = opset;
  options.fp16 = argc > 2;
  options.handlers["Onnx"] = tf2onnx::AnyOp;
  const auto converted = tf2onnx::ConvertGraphDef(graph_def.view(), options);
  if (converted.ok()) std::cout << converted->onnx;
  std::cerr << converted.status().message();
  return static_cast<int>(tf2onnx::ExitCodeOf(converted.status()));
}
