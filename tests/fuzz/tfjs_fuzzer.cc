// A TensorFlow.js model, through `convert` or `inspect`. An input is the text of
// model.json, a zero byte, and the bytes of its two shards.
#include <algorithm>

#include "base/file_system.h"
#include "fuzz/harness.h"
#include "fuzz/json_mutator.h"
#include "tf2onnx/convert.h"
#include "tf2onnx/inspect.h"

namespace tf2onnx {
namespace {

// As in tfjs_seeds.py. It ends inside a number.
constexpr size_t kFirstShardSize = 10;

void Fuzz(std::string_view input) {
  const std::string_view json = JsonIn(input);
  const std::string_view weights = input.substr(std::min(input.size(), json.size() + 1));
  WriteScratchFile("shard0.bin", weights.substr(0, kFirstShardSize));
  WriteScratchFile("shard1.bin", weights.substr(std::min(weights.size(), kFirstShardSize)));
  const Source source = {.tfjs = WriteScratchFile("model.json", json)};
  const ConvertOptions options = {
      .source = source,
      .output = JoinPath(ScratchFolder(), "output"),
      .output_frozen_graph = input.size() % 5 == 0 ? JoinPath(ScratchFolder(), "frozen") : ""};
  RequireNoFaultOfOurs(input.size() % 7 == 0 ? Inspect({.source = source}).status()
                                             : Convert(options).status());
}

}  // namespace
}  // namespace tf2onnx

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tf2onnx::Fuzz(tf2onnx::AsText(data, size));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  return tf2onnx::MutateJson(data, size, max_size, seed);
}
