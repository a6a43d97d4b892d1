#pragma once

#include <set>

#include "base/name_pool.h"
#include "loader/tflite/state_flow.h"
#include "loader/tflite/tensor_reader.h"
#include "tf_ops/expansion_budget.h"

namespace tf2onnx {

// What the copies of a model's subgraphs share.
struct TfliteReading {
  const TfliteFile& file;
  // Gives each quantized tensor the type float32.
  bool dequantize = false;
  TensorReader tensors{file};
  NamePool names;
  ExpansionBudget budget;
  // The subgraphs that a CALL_ONCE has run.
  std::set<int64_t> initializers;
};

// The IR's values for the tensors of one copy of a subgraph. All have names that the model has
// once.
class SubgraphValues {
 public:
  SubgraphValues(TfliteReading& reading, int64_t subgraph, Graph& graph, StateFlow& state);

  const tflite::SubGraph& subgraph() const { return subgraph_; }
  const tflite::Tensor& tensor(int64_t index) const {
    return TableAt(subgraph_.tensors(), index, "tensor");
  }

  // What the tensor holds now. A constant gets its node when it is first read.
  Value* Get(int64_t index);
  // The same weights for a kernel that takes uint8 for int8 levels around 0.
  Value* GetAsSigned(int64_t index);
  // Whether the tensor has no data, and no operator has made it. A custom operator may list such
  // memory among its inputs.
  bool IsScratch(int64_t index) const;
  // A DEQUANTIZE of a constant runs only once, so in a variable it leaves the first value. Returns
  // false for other tensors.
  bool GiveFirstValue(int64_t variable, int64_t constant);
  // These make the value that the tensor holds from now on.
  Value* AddOutput(Node& node, int64_t index);
  Value* AddRegionInput(int64_t index);
  // For a variable tensor that an operator overwrites. The value has no name.
  void AddOverwrite(Node& node, int64_t index);

  // By the values' names.
  absl::flat_hash_map<std::string, int64_t> indices;

 private:
  void Describe(Value& value, int64_t index);
  Value* Bind(Value* value, int64_t index);
  Slot SlotOf(int64_t index) const;
  Value* ReadVariable(int64_t index);

  TfliteReading& reading_;
  int64_t subgraph_index_;
  const tflite::SubGraph& subgraph_;
  Graph& graph_;
  StateFlow& state_;
  std::vector<std::string> names_;
  Values values_;
};

}  // namespace tf2onnx
