#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "keras_ops/version.h"

namespace tf2onnx {

// What plan.py's KerasSource needs to load a model.
Json KerasSourceJson(const std::string& path, const std::optional<KerasVersion>& version);

// Among the `files` of a model, the one with its weights; empty where they lie with the config.
std::string KerasWeightsAmong(const std::vector<std::string>& files, const std::string& given);

}  // namespace tf2onnx
