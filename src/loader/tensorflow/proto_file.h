#pragma once

#include <memory>
#include <string_view>

#include "base/mapped_file.h"
#include "google/protobuf/arena.h"
#include "google/protobuf/message.h"

namespace tf2onnx {

// An empty message whose parts are allocated and freed in blocks, which later stages can use again.
template <typename Message>
std::shared_ptr<Message> NewMessage() {
  google::protobuf::ArenaOptions options;
  options.start_block_size = options.max_block_size = 8192;
  const auto arena = std::make_shared<google::protobuf::Arena>(options);
  return {arena, google::protobuf::Arena::Create<Message>(arena.get())};
}

// Parses a binary or text protobuf file; `what` names the message for errors. Unknown fields are
// skipped. The tensors of a binary file stay in the mapping, which the message keeps alive.
void ParseProtoFile(const std::shared_ptr<const MappedFile>& file, std::string_view what,
                    google::protobuf::Message& message);

}  // namespace tf2onnx
