#pragma once

#include <map>
#include <string>

#include "base/log.h"
#include "ir/graph.h"

namespace tf2onnx {

enum class WeightStorage {
  // In the model, unless that would make it too large.
  kInside,
  kDataFile,
  kZip,
};

struct WriteRequest {
  // Empty: every weight is read, and nothing is written.
  std::string path;
  int opset = 0;
  // The versions of domains other than ONNX's own.
  std::map<std::string, int> other_opsets;
  WeightStorage storage = WeightStorage::kInside;
  // Where not null, it gets the model in place of `path`.
  std::string* memory = nullptr;
  // By the position of an input that the caller may leave out.
  std::map<int64_t, Tensor> input_defaults;
};

struct WrittenModel {
  int64_t node_count = 0;
  // With the data file.
  int64_t byte_count = 0;
  // Empty where the model holds its weights.
  std::string data_path;
};

// Checks a legalized graph with libonnx and writes it atomically. Weights are computed and written
// one at a time, so they are never all in memory.
WrittenModel WriteModel(Graph& graph, const WriteRequest& request, const Log& log = {});

}  // namespace tf2onnx
