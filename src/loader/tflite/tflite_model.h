#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "loader/loader.h"

namespace tf2onnx {

// A resource variable, or a tensor that is marked as a variable.
struct TfliteVariable {
  std::string name;
  // Its value when a run starts, which a kTfliteState node makes, and when it ends.
  Value* first = nullptr;
  Value* last = nullptr;
  // Only a resource variable has a container, and only a tensor of the main subgraph an index.
  std::optional<std::string> container;
  std::optional<int64_t> tensor_index;

  bool has_first_value() const { return !first->producer()->inputs().empty(); }
};

// What a model's publisher says of it or of a tensor: text or JSON, by key.
using Notes = std::map<std::string, std::string>;

// The graph is the subgraph of one signature, with the subgraphs that it calls as regions.
struct TfliteModel : SourceModel {
  int64_t subgraph = 0;
  // The position in that subgraph of each tensor, by its value's name.
  absl::flat_hash_map<std::string, int64_t> tensor_indices;
  std::vector<TfliteVariable> variables;

  // Both are empty unless the file is a bundle.
  std::vector<std::string> bundled_models;
  std::string member;

  Notes notes;
  absl::flat_hash_map<const Value*, Notes> tensor_notes;
  // The names in the appended archive.
  std::vector<std::string> appended_files;
  // Why some metadata is missing from the notes.
  std::vector<std::string> warnings;
};

extern const Loader kTfliteLoader;

// Whether the file is a TFLite model that `export` wrote.
bool IsExportedTflite(const std::string& path);

}  // namespace tf2onnx
