#include "loader/keras/files/file_part.h"

#include "base/text_encoding.h"

namespace tf2onnx {

FilePart FilePart::Whole(std::shared_ptr<const MappedFile> file) {
  const MappedFile& whole = *file;
  return {whole.path(), std::move(file), whole.bytes()};
}

KerasJson FilePart::ParseJson() const {
  return Blaming([this] { return ParsePythonJson(DecodeText(bytes)); });
}

}  // namespace tf2onnx
