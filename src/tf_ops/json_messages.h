#pragma once

#include <google/protobuf/message.h>

#include <nlohmann/json.hpp>

namespace tf2onnx {

// Unlike our Json, it finds a key in a large object quickly.
using ModelJson = nlohmann::json;

// Whether it is a list of whole numbers from 0 to `highest`.
bool IsListOfCounts(const ModelJson& json, double highest);

// Reads protobuf's JSON form of one of our TensorFlow messages. Unknown fields are skipped.
void ParseMessage(ModelJson json, google::protobuf::Message& message);

}  // namespace tf2onnx
