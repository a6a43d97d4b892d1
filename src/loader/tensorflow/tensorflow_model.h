#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "loader/loader.h"
#include "loader/tensorflow/checkpoint.h"
#include "loader/tensorflow/function_library.h"

namespace tf2onnx {

// Where a checkpoint holds a variable.
struct StoredAs {
  std::string key;
  // A Saver's slice spec, where the variable is a part of the stored tensor.
  std::string slice;
  // What a SavedModel's init op writes to it after restoring.
  std::vector<const Node*> init_writes;
};
// By the name of the variable's node.
using VariableKeys = std::map<std::string, StoredAs>;

enum class ModelFormat { kGraphDef, kCheckpoint, kSavedModel, kTfjs };

// A TensorFlow model as its files describe it.
struct TensorFlowModel : SourceModel {
  void DropDefinitions() override { functions.reset(); }

  ModelFormat format = ModelFormat::kGraphDef;
  std::unique_ptr<FunctionLibrary> functions;

  // Vocabularies are read from `asset_folder`, and may not lie outside `folder`.
  std::string folder;
  std::string asset_folder;
  // File names, by the name of the tensor that stands for the path.
  std::map<std::string, std::string> assets;

  // Each joined by commas; the first is the one that was loaded.
  std::vector<std::string> tag_sets;
  // What --concrete_function can name.
  std::vector<std::string> saved_functions;
  // Where there is no signature: a line for each of those, with the arguments that it is for.
  std::string trace_list;
  // Whether the only signature is one that the loader made of a trace.
  bool calls_trace = false;

  std::string checkpoint_prefix;
  std::unique_ptr<Checkpoint> checkpoint;
  // Why there is no `checkpoint`. It matters only if the outputs need a variable.
  std::optional<Error> checkpoint_problem;
  // The node that the model's Saver runs to restore, if it has one.
  std::string restore_op;
  // The node that loading a SavedModel runs after that.
  std::string init_op;
  // From a TF2 object graph; these come before what any Saver says.
  VariableKeys object_keys;
  // From the collection of partitioned variables; these serve where there is no Saver.
  VariableKeys partition_keys;
};

TensorFlowModel LoadModel(const LoadRequest& request);

extern const Loader kTensorFlowLoader;

}  // namespace tf2onnx
