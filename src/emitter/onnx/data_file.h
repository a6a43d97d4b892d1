#pragma once

#include <string>
#include <vector>

#include "base/atomic_file.h"
#include "base/log.h"
#include "emitter/onnx/skeleton.h"

namespace tf2onnx {

// The file beside a model that holds its large weights. Its name contains its checksum, so writing
// it never changes the weights of an earlier model.
class DataFile {
 public:
  // Writes the skeleton's weights, and leaves references to them in its graph.
  DataFile(const std::string& model_path, Skeleton& skeleton, const Log& log);

  const std::string& path() const { return path_; }
  int64_t size() const { return file_.size(); }
  void Commit() { file_.CommitAs(path_); }

 private:
  AtomicFile file_;
  std::string path_;
};

// The data files written by tf2onnx-cpp that the model at this path refers to, if it exists.
std::vector<std::string> DataFilesOf(const std::string& model_path);

// Removes a data file, unless a model in its folder refers to it.
void RemoveIfUnused(const std::string& data_path);

}  // namespace tf2onnx
