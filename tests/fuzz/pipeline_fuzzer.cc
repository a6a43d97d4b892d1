// Converts, freezes or inspects a GraphDef. A finding is a model file that the binary takes too.
#include "base/file_system.h"
#include "fuzz/graph_mutator.h"
#include "fuzz/harness.h"
#include "google/protobuf/text_format.h"
#include "loader/format.h"
#include "tf2onnx/convert.h"
#include "tf2onnx/freeze.h"
#include "tf2onnx/inspect.h"

namespace tf2onnx {
namespace {

// Findings are kept as text.
tf::GraphDef Parse(std::string_view content) {
  tf::GraphDef graph;
  const bool parsed = IsText(content)
                          ? google::protobuf::TextFormat::ParseFromString(content, &graph)
                          : graph.ParseFromString(content);
  return parsed ? graph : tf::GraphDef();
}

size_t Serialize(const tf::GraphDef& graph, uint8_t* data, size_t room) {
  const size_t size = graph.ByteSizeLong();
  return size <= room && graph.SerializeToArray(data, static_cast<int>(size)) ? size : 0;
}

// The hexadecimal digits of the graph's version choose the command and its flags.
absl::Status Run(std::string_view content) {
  const auto version = static_cast<uint32_t>(Parse(content).versions().producer());
  const auto digit = [&](int place) { return static_cast<int>(version >> 4 * place & 0xf); };
  const Source source = {.graphdef = WriteScratchFile("model.pb", content),
                         .inference_mode = digit(0) >= 14,
                         .expose_state = digit(1) >= 12};
  const std::string output = JoinPath(ScratchFolder(), "output");
  RemoveFile(output);  // It may be of another kind, which is never replaced.
  if (digit(2) == 15) return Inspect({.source = source}).status();
  if (digit(2) == 14) return Freeze({.source = source, .output = output}).status();
  ConvertOptions options = {.source = source,
                            .output = output,
                            .optimize = digit(2) != 13,
                            .external_data = digit(3) == 15,
                            .fp16 = digit(4) >= 14};
  const int opsets = NewestOpset() - LowestOpset() + 1;
  if (digit(5) > 0) options.opset = LowestOpset() + static_cast<int>(version >> 20) % opsets;
  return Convert(options).status();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  RequireNoFaultOfOurs(Run(AsText(data, size)));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, uint32_t seed) {
  tf::GraphDef graph = Parse(AsText(data, size));
  MutateGraph(graph, seed);
  return Serialize(graph, data, room);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                            const uint8_t* second, size_t second_size, uint8_t* out,
                                            size_t room, uint32_t seed) {
  tf::GraphDef graph = Parse(AsText(first, first_size));
  JoinGraphs(graph, Parse(AsText(second, second_size)), seed);
  return Serialize(graph, out, room);
}

}  // namespace tf2onnx
