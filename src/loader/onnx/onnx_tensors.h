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
  // `owner` keeps the message alive. External data lies beside the file at `path`.
  OnnxTensors(std::string path, std::shared_ptr<const void> owner)
      : path_(std::move(path)), owner_(std::move(owner)) {}

  Tensor Read(const onnx::TensorProto& proto);
  std::vector<std::string> data_files() const;

 private:
  std::shared_ptr<const MappedFile> OpenData(const std::string& location);
  Tensor ReadExternal(const onnx::TensorProto& proto, DType dtype, const Ints& shape);

  std::string path_;
  std::shared_ptr<const void> owner_;
  std::map<std::string, std::shared_ptr<const MappedFile>> files_;
};

}  // namespace tf2onnx
