#pragma once

#include <future>

namespace tf2onnx {

// libonnx takes as long to register its ops as a small model takes to convert. This does it on
// another thread; whoever needs an op earlier waits for it.
std::future<void> StartLoadingSchemas();

}  // namespace tf2onnx
