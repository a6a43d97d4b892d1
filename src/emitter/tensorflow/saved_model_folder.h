#pragma once

#include <optional>
#include <string>

#include "base/atomic_file.h"

namespace tf2onnx {

// The files of a SavedModel, which appear together at Commit(), or not at all.
class SavedModelFolder {
 public:
  // Fails if the folder holds a SavedModel that tf2onnx-cpp did not write. With an empty name,
  // nothing is written.
  explicit SavedModelFolder(const std::string& folder);

  static std::string FileIn(const std::string& folder);
  AtomicFile& graph() { return graph_; }
  // The model has variables if these are asked for.
  AtomicFile& variables_index();
  AtomicFile& variables_data();

  int64_t size() const;
  void Commit();

 private:
  std::string DraftOf(std::string_view name) const;

  std::string folder_;
  AtomicFile graph_;
  std::optional<AtomicFile> index_;
  std::optional<AtomicFile> data_;
};

}  // namespace tf2onnx
