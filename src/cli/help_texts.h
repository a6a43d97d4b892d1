#pragma once

// What --help prints below the flags.
namespace tf2onnx {

inline constexpr const char* kMainFooter = R"(Examples:
  tf2onnx-cpp inspect model.pb
  tf2onnx-cpp convert export/ --output model.onnx
  tf2onnx-cpp export model.onnx --to tflite
  tf2onnx-cpp convert --help

In a flag's name, - and _ are the same.

Exit codes: 0 done, 1 our own fault, 2 wrong usage, 3 unreadable or invalid input,
4 unsupported, 5 results differ, 6 could not write.)";

inline constexpr const char* kConvertFooter = R"(Examples:
  tf2onnx-cpp convert --graphdef x.pb --inputs x:0 --outputs Identity:0 --opset 11
  tf2onnx-cpp convert --saved-model export/ --inputs 'image[batch,224,224,3]' --verify
  tf2onnx-cpp convert --tflite model.tflite --verify
  tf2onnx-cpp convert --checkpoint train/ --inference-mode --output model.onnx)";

inline constexpr const char* kExportFooter = R"(Examples:
  tf2onnx-cpp export model.onnx --to saved-model --output export/
  tf2onnx-cpp export model.onnx --to tflite --inputs-as-nhwc image --batch 1 --verify
  tf2onnx-cpp export model.onnx --to tflite --quantize int8 --data samples.npz)";

inline constexpr const char* kVerifyFooter = R"(Examples:
  tf2onnx-cpp verify export/ --onnx export.onnx --layers --html page.html
  tf2onnx-cpp verify --onnx export.onnx --data golden.npz
  tf2onnx-cpp verify --onnx model.onnx --tflite model.tflite)";

inline constexpr const char* kFreezeFooter = R"(Example:
  tf2onnx-cpp freeze --checkpoint train/ --output frozen.pb)";

inline constexpr const char* kInspectFooter = R"(Examples:
  tf2onnx-cpp inspect model.pb
  tf2onnx-cpp inspect export/ --nodes 'block3*')";

inline constexpr const char* kCompletionFooter =
    R"(Put one of these into your shell's start-up file:
  source <(tf2onnx-cpp completion bash)
  source <(tf2onnx-cpp completion zsh)
  tf2onnx-cpp completion fish | source)";

}  // namespace tf2onnx
