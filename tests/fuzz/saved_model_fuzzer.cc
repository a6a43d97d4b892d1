// A SavedModel's folder: tags, signatures, both object graphs, traced functions and assets.
#include "base/file_system.h"
#include "fuzz/harness.h"
#include "fuzz/model_use.h"
#include "fuzz/stored_records.h"
#include "fuzz/wire_mutator.h"
#include "loader/tensorflow/vocabulary.h"
#include "tf2onnx/convert.h"

namespace tf2onnx {
namespace {

// The fields of an input.
enum Field { kGraph = 1, kBundleRecord, kConcreteFunction, kTags, kVocabulary };

void Fuzz(std::string_view input) {
  WriteScratchFile("saved_model.pb", Payload(input, kGraph));
  WriteBundle("variables/variables", Payloads(input, kBundleRecord));
  WriteScratchFile("assets/words.txt", Payload(input, kVocabulary));
  LoadRequest request{.path = ScratchFolder()};
  for (const std::string& name : Payloads(input, kConcreteFunction))
    request.concrete_function = name;
  for (const std::string& tags : Payloads(input, kTags)) request.tags = tags;
  Accepts([&] {
    TensorFlowModel model = LoadModel(request);
    UseEverything(model);
    for (const auto& [tensor, name] : model.assets) AssetPath(model, name);
  });
  // Only a conversion binds the variables and tables to what is stored.
  const Source source = {.saved_model = request.path,
                         .tag = request.tags,
                         .concrete_function = request.concrete_function};
  RequireNoFaultOfOurs(
      Convert({.source = source, .output = JoinPath(ScratchFolder(), "output")}).status());
}

}  // namespace
}  // namespace tf2onnx

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tf2onnx::Fuzz(tf2onnx::AsText(data, size));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  return tf2onnx::MutateMessage(data, size, max_size, seed);
}
