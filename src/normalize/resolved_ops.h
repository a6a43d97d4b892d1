#pragma once

#include <string_view>
#include <vector>

namespace tf2onnx {

struct ResolvedOps {
  std::vector<const char*> ops;
  // What users should know about all of them, in a few words; may be empty.
  std::string_view limit;
};

// The ops that normalizing removes. They have no handler, but belong in the list of supported ops.
std::vector<ResolvedOps> OpsThatNormalizingResolves();

}  // namespace tf2onnx
