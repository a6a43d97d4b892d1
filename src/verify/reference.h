#pragma once

#include <map>
#include <string>
#include <vector>

#include "handlers/lowering.h"
#include "loader/onnx/outline.h"
#include "loader/tensorflow/tensorflow_model.h"
#include "normalize/state/variable_keys.h"
#include "pipeline/formats.h"
#include "tf2onnx/verify.h"

namespace tf2onnx {

struct Framework;

// The source as `verify` sees it. Its framework reads the files itself, so this serves only to tell
// it which part of them to run, and what the flags change.
struct Reference {
  Source source;
  const Framework* framework = nullptr;
  std::unique_ptr<SourceModel> model;
  Interface interface;
  // For the types. It may have problems, as another converter may have made the ONNX model.
  Lowered lowered;

  std::string signature;
  // With --concrete_function: the placeholders of the function's arguments.
  std::optional<std::vector<std::string>> arguments;
  // From --constant, by tensor.
  std::map<std::string, Tensor> constants;
  VariableKeys variables;

  // What --inference-mode does. The moving mean and variance, by fused batch norm.
  std::map<std::string, std::vector<std::string>> batch_norms;
  // The moving variable, by the tensor of a written-out batch norm that it replaces.
  std::map<std::string, std::string> statistics;
  // A dropout's input, by its result.
  std::map<std::string, std::string> dropouts;
};

// Without --inputs or --outputs, the tensors are those that `onnx` is named after, if it is.
// With null, the flags alone choose them.
Reference OpenReference(const InputFormat& format, const VerifyOptions& options,
                        const Outline* onnx, const Log& log);

}  // namespace tf2onnx
