#include "pipeline/report.h"

#include <algorithm>

namespace tf2onnx {

TensorInfo ToTensorInfo(const Declaration& declaration) {
  TensorInfo info{declaration.name, std::string(NameOf(declaration.dtype)), std::nullopt};
  if (!declaration.shape) return info;
  info.shape.emplace();
  for (const auto& [value, name] : *declaration.shape) info.shape->push_back({value, name});
  return info;
}

std::vector<TensorInfo> ToTensorInfos(const std::vector<Declaration>& declarations) {
  std::vector<TensorInfo> tensors(declarations.size());
  std::ranges::transform(declarations, tensors.begin(), ToTensorInfo);
  return tensors;
}

std::vector<State> StateOf(const Interface& interface, const std::vector<TensorInfo>& inputs,
                           const std::vector<TensorInfo>& outputs) {
  std::vector<State> state;
  for (const auto& [input, output] : interface.State())
    state.push_back({inputs.at(input).name, outputs.at(output).name});
  return state;
}

}  // namespace tf2onnx
