// Converts a GraphDef, checkpoint or SavedModel.
#include <iostream>

#include "tf2onnx/convert.h"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: from_path MODEL OUTPUT.onnx\n";
    return 2;
  }
  tf2onnx::ConvertOptions options;
  options.source.path = argv[1];
  options.output = argv[2];
  options.on_message = [](tf2onnx::Severity severity, const std::string& text) {
    if (severity == tf2onnx::Severity::kWarning) std::cerr << "warning: " << text << '\n';
  };

  const absl::StatusOr<tf2onnx::Conversion> conversion = tf2onnx::Convert(options);
  if (!conversion.ok()) {
    std::cerr << conversion.status().message() << '\n';
    return static_cast<int>(tf2onnx::ExitCodeOf(conversion.status()));
  }
  for (const tf2onnx::TensorInfo& output : conversion->outputs)
    std::cout << output.name << ' ' << tf2onnx::TypeText(output) << '\n';
}
