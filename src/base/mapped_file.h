#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/input_watch.h"

namespace tf2onnx {

// A file's bytes, read-only. Tensors share ownership of it, so weights are never copied in.
class MappedFile {
 public:
  // A pipe is read into memory instead.
  static std::shared_ptr<const MappedFile> Open(const std::string& path);
  // Treats bytes in memory as a file called `name`. The caller keeps the bytes alive.
  static std::shared_ptr<const MappedFile> Borrow(std::string name, std::string_view bytes);
  // The same for bytes that it keeps.
  static std::shared_ptr<const MappedFile> Own(std::string name, std::string bytes);

  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const std::string& path() const { return path_; }
  std::string_view bytes() const { return bytes_; }
  bool Contains(std::string_view part) const;

  // Takes the pages of `part` out of our resident memory. They stay readable.
  void Release(std::string_view part) const;
  // Passes `part` to `take` piece by piece, and releases each piece afterwards.
  void ReadInPieces(std::string_view part, const std::function<void(std::string_view)>& take) const;

 private:
  explicit MappedFile(std::string path) : path_(std::move(path)) {}

  std::string path_;
  std::string_view bytes_;
  std::string owned_;
  // Null unless the bytes are mapped.
  std::shared_ptr<InputWatch::File> watched_;
  // The offsets of pages that were released, and are not yet dropped. Oldest first.
  mutable std::vector<size_t> lingering_;
  mutable std::mutex lingering_mutex_;
};

}  // namespace tf2onnx
