#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/mapped_file.h"
#include "onnx/onnx_pb.h"

namespace tf2onnx {

// A parsed ONNX file. Protobuf would copy every weight, so the large ones are left in the file, and
// their messages only say where.
struct OnnxFile {
  // `advice` ends the message for a file that is no ONNX model.
  OnnxFile(const std::string& path, const char* advice);

  std::shared_ptr<const MappedFile> mapped;
  onnx::ModelProto model;
};

// The elements of a tensor of `file`, if they were left there.
std::optional<std::string_view> BytesLeftIn(const MappedFile& file,
                                            const onnx::TensorProto& tensor);

}  // namespace tf2onnx
