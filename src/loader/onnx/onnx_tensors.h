#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "ir/tensor.h"
#include "onnx/onnx_pb.h"

namespace tf2onnx {

// Reads the tensors of one ONNX message, without copying the large ones.
class OnnxTensors {
 public:
  // For a message that no file holds.
  OnnxTensors() : file_(MappedFile::Borrow("", "")) {}
  // For the message of an OnnxFile. External data lies beside the file.
  explicit OnnxTensors(std::shared_ptr<const MappedFile> file) : file_(std::move(file)) {}

  Tensor Read(const onnx::TensorProto& proto);
  std::vector<std::string> data_files() const;

 private:
  std::shared_ptr<const MappedFile> OpenData(const std::string& location);
  Tensor ReadExternal(const onnx::TensorProto& proto, DType dtype, const Ints& shape);

  std::shared_ptr<const MappedFile> file_;
  std::map<std::string, std::shared_ptr<const MappedFile>> files_;
};

}  // namespace tf2onnx
