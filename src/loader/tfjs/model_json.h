#pragma once

#include <functional>
#include <string>

#include "tf_ops/json_messages.h"

// The model.json of a graph model or a layers model.
namespace tf2onnx {

// Whether the path may be such a file, or a folder with one.
bool RecognizesModelJson(const std::string& path);
// The file that the path of a file or a folder stands for.
std::string ModelJsonPath(const std::string& path);
std::string NameOfTfjsModel(const std::string& json_path);

bool IsLayersModel(const ModelJson& json);

// Passes the JSON, which has a "modelTopology", to `read`. Its errors get the file's name.
void ReadModelJson(const std::string& json_path, const std::function<void(ModelJson&)>& read);

}  // namespace tf2onnx
