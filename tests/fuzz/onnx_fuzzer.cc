// An ONNX file, through `export` or `inspect`.
#include "base/file_system.h"
#include "fuzz/harness.h"
#include "fuzz/wire_mutator.h"
#include "tf2onnx/export.h"
#include "tf2onnx/inspect.h"

// The size chooses the command, so that a finding is a model file that the binary takes too.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tf2onnx;
  const std::string path = WriteScratchFile("model.onnx", AsText(data, size));
  const ExportOptions options = {
      .model = path,
      .to = size % 2 == 0 ? ExportFormat::kTflite : ExportFormat::kGraphDef,
      .output = JoinPath(ScratchFolder(), "output"),
      .fp16 = size % 5 == 0,
      .optimize = size % 7 != 0};
  RemoveFile(options.output);  // It may be of another kind, which is never replaced.
  RequireNoFaultOfOurs(size % 11 == 0 ? Inspect({.source = {.path = path}}).status()
                                      : Export(options).status());
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  return tf2onnx::MutateMessage(data, size, max_size, seed);
}
