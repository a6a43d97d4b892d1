#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"
#include "loader/signature.h"

namespace tf2onnx {

// What the files of every format give. A loader may return a struct that extends it.
struct SourceModel {
  SourceModel() = default;
  SourceModel(SourceModel&&) = default;
  SourceModel& operator=(SourceModel&&) = default;
  virtual ~SourceModel() = default;

  // Frees the parsed file, which only a frozen graph needs once the calls are inlined.
  virtual void DropDefinitions() {}

  // As `inspect` prints it.
  std::string format_name;
  // The file or folder that holds the graph, for messages.
  std::string path;
  // For naming the output.
  std::string name;
  // Every file that the model is read from; the first holds the graph. None if it is in memory.
  std::vector<std::string> files;
  // Its weights are views of the files.
  std::unique_ptr<Graph> graph;
  std::vector<Signature> signatures;
  // Where a model should have a signature and has none: what the user can do. Ready to print.
  std::string advice_without_signature;
  // For a format whose files state one.
  std::optional<int> opset;
  // The opset that keeps the model as quantized as it is. Older ones give larger or slower models.
  int opset_for_quantization = 0;

  // The signature of that name. By default "serving_default", or the only one. Fails where the user
  // has to choose.
  const Signature& SignatureNamed(const std::optional<std::string>& wanted) const;
};

struct LoadRequest {
  // A file or a folder.
  std::string path;
  // Its values, if they are not where the format keeps them.
  std::string checkpoint;
  // Without a value: "serve", or the only set there is.
  std::optional<std::string> tags;
  // Makes this the model's only signature. A model without any gets its __call__ for inference.
  std::optional<std::string> concrete_function;
  // Takes the place of `path`, and must outlive the model.
  std::optional<std::string_view> bytes;
  // For TFLite, as in Source.
  std::optional<std::string> signature;
  std::string bundle_model;
  bool dequantize = false;
  // For Keras, as in Source.
  std::string weights;
  bool inference_mode = false;
};

// How one format is read. pipeline/formats.cc lists them all.
struct Loader {
  // Looks at the content, and never throws. It leaves a pipe alone, which can be read only once.
  bool (*recognizes)(const std::string& path);
  std::unique_ptr<SourceModel> (*load)(const LoadRequest&);
};

}  // namespace tf2onnx
