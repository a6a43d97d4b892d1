// A Keras model, through `convert` or `inspect`. An input is a .keras or .h5 file; or, as checksums
// guard those configs, the JSON of an architecture, a zero byte, and its weights file.
#include "base/file_system.h"
#include "fuzz/harness.h"
#include "fuzz/json_mutator.h"
#include "tf2onnx/convert.h"
#include "tf2onnx/inspect.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tf2onnx;
  const std::string_view input = AsText(data, size);
  const std::string_view model = input.starts_with('{') ? JsonIn(input) : input;
  Source source;
  source.keras = WriteScratchFile("model", model);
  if (model.size() < size)
    source.weights = WriteScratchFile("weights", input.substr(model.size() + 1));
  const ConvertOptions options = {.source = source, .output = JoinPath(ScratchFolder(), "output")};
  RequireNoFaultOfOurs(size % 7 == 0 ? Inspect({.source = source}).status()
                                     : Convert(options).status());
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  return tf2onnx::MutateJson(data, size, max_size, seed);
}
