#pragma once

#include <map>
#include <string>
#include <vector>

// Up to 2.13, Keras lists a model's layers under "_layer_checkpoint_dependencies" and not "layers".
// A layer with weights is in that list twice, and is stored under the first of its two numbers: as
// "dense", "dense_2", "dense_4".
namespace tf2onnx {

// Takes the paths of all layers, also of those without weights. For each that a later Keras would
// write otherwise, gives that path.
std::map<std::string, std::string> RenamedKerasPaths(const std::vector<std::string>& stored);

}  // namespace tf2onnx
