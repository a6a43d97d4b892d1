#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/mapped_file.h"
#include "keras_ops/python_json.h"
#include "loader/model_file.h"

namespace tf2onnx {

// A whole file, or a member of an archive.
struct FilePart {
  // For messages: a path, or "config.json in model.keras".
  std::string name;
  std::shared_ptr<const MappedFile> file;
  std::string_view bytes;

  static FilePart Whole(std::shared_ptr<const MappedFile> file);

  // Runs `step`, and takes invalid input in it for damage to this part.
  template <typename Step>
  auto Blaming(const Step& step) const {
    return BlamingFile(*MappedFile::Borrow(name, bytes), step);
  }
  KerasJson ParseJson() const;
};

}  // namespace tf2onnx
