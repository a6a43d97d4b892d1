// One file of any format, binary or text: finding the format, graphs, functions and constants.
#include "fuzz/harness.h"
#include "fuzz/model_use.h"
#include "fuzz/wire_mutator.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tf2onnx;
  Accepts([&] {
    TensorFlowModel model = LoadModel({.path = WriteScratchFile("model.pb", AsText(data, size))});
    UseEverything(model);
  });
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  return tf2onnx::MutateMessage(data, size, max_size, seed);
}
