#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "loader/keras/files/file_part.h"

namespace tf2onnx {

inline constexpr const char* kKerasConfigName = "config.json";
inline constexpr const char* kKerasMetadataName = "metadata.json";
inline constexpr const char* kKerasWeightsName = "model.weights.h5";
inline constexpr const char* kKerasShardMapName = "model.weights.json";

// The parts of a .keras model or of sharded weights, in a zip archive or in a folder.
class PartSource {
 public:
  // Parts may be links only to where `main_file` really is.
  static std::shared_ptr<PartSource> OfFolder(std::string folder, std::string main_file);
  // Null unless the archive has a model's parts at its top, or one model in a folder.
  static std::shared_ptr<PartSource> OfZip(std::shared_ptr<const MappedFile> file);

  PartSource() = default;
  PartSource(const PartSource&) = delete;
  PartSource& operator=(const PartSource&) = delete;
  virtual ~PartSource() = default;

  // Nothing if there is no such part. Fails if it is damaged.
  virtual std::optional<FilePart> Open(const std::string& name) = 0;
  // The files on disk that Open() has read, beside an archive itself.
  const std::vector<std::string>& opened_files() const { return opened_files_; }

 protected:
  void NoteFile(const std::string& path) { opened_files_.push_back(path); }

 private:
  std::vector<std::string> opened_files_;
};

}  // namespace tf2onnx
