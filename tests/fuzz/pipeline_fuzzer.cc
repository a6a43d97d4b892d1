// Converts, freezes or inspects a GraphDef. A finding is a model file that the binary takes too.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "absl/crc/crc32c.h"
#include "fuzz/graph_mutator.h"
#include "tf2onnx/convert.h"
#include "tf2onnx/freeze.h"
#include "tf2onnx/inspect.h"

namespace tf2onnx {
namespace {

struct ScratchFolder {
  ScratchFolder() { std::filesystem::create_directory(path); }
  ~ScratchFolder() { std::filesystem::remove_all(path); }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("pipeline-fuzzer-" + std::to_string(getpid()));
};

// The command and its flags follow from the content, so that a finding can be run again.
absl::Status Run(std::string_view content) {
  static const ScratchFolder folder;
  const auto choice = static_cast<uint32_t>(absl::ComputeCrc32c(content));
  const Source source = {.graphdef = folder.path / "model.pb",
                         .inference_mode = (choice >> 8) % 8 == 0,
                         .expose_state = (choice >> 12) % 4 == 0};
  std::ofstream(source.graphdef, std::ios::binary) << content;
  const std::string output = folder.path / "output";
  if (choice % 32 == 0) return Inspect({.source = source}).status();
  if (choice % 32 <= 2) return Freeze({.source = source, .output = output}).status();
  const int opset = LowestOpset() + (choice >> 16) % (NewestOpset() - LowestOpset() + 1);
  return Convert({.source = source, .output = output, .opset = opset, .optimize = choice % 32 > 4})
      .status();
}

tf::GraphDef Parse(const uint8_t* data, size_t size) {
  tf::GraphDef graph;
  if (!graph.ParseFromArray(data, static_cast<int>(size))) graph.Clear();
  return graph;
}

size_t Serialize(const tf::GraphDef& graph, uint8_t* data, size_t room) {
  const size_t size = graph.ByteSizeLong();
  return size <= room && graph.SerializeToArray(data, static_cast<int>(size)) ? size : 0;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::Status status = Run({reinterpret_cast<const char*>(data), size});
  if (ExitCodeOf(status) != ExitCode::kInternalError) return 0;
  std::cerr << status.message() << '\n';
  std::abort();
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, uint32_t seed) {
  tf::GraphDef graph = Parse(data, size);
  MutateGraph(graph, seed);
  return Serialize(graph, data, room);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                            const uint8_t* second, size_t second_size, uint8_t* out,
                                            size_t room, uint32_t seed) {
  tf::GraphDef graph = Parse(first, first_size);
  JoinGraphs(graph, Parse(second, second_size), seed);
  return Serialize(graph, out, room);
}

}  // namespace tf2onnx
