#pragma once

#include <memory>
#include <string_view>

#include "base/mapped_file.h"
#include "google/protobuf/message.h"

namespace tf2onnx {

// Parses a binary or text protobuf file; `what` names the message for errors. Unknown fields are
// skipped. The tensors of a binary file stay in the mapping, which the message keeps alive.
void ParseProtoFile(const std::shared_ptr<const MappedFile>& file, std::string_view what,
                    google::protobuf::Message& message);

}  // namespace tf2onnx
