#pragma once

#include <compare>
#include <map>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"
#include "loader/tflite/tflite_model.h"

namespace tf2onnx {

// The way out where state can't be followed.
inline constexpr const char* kTrySource = "; convert the TensorFlow model that it was made from";

// One thing that lasts from operator to operator, and from run to run.
struct Slot {
  enum class Kind : uint8_t { kVariable, kTensor, kTableKeys, kTableValues };
  Kind kind;
  std::string name;
  std::string container;
  // For a tensor, where it is.
  int64_t subgraph = 0;
  int64_t index = 0;

  auto operator<=>(const Slot&) const = default;
};

// Follows the state through the operators of one graph, in their order, and makes it data flow.
class StateFlow {
 public:
  // For the main graph.
  explicit StateFlow(Graph& graph) : graph_(graph) {}
  // For a region. `passed` lists the state that its node passes to all its regions.
  StateFlow(Graph& region, StateFlow& outer, std::vector<Slot>& passed)
      : graph_(region), outer_(&outer), passed_(&passed) {}

  // The slot's present value. If it is new, it gets the type of `like`.
  Value* Read(const Slot& slot, const Value& like);
  void Write(const Slot& slot, Value* value);
  bool IsFilled(const Slot& slot) const;
  // A variable tensor has this value before the first run.
  void StartWith(const Slot& slot, const Tensor& value);

  // For the operators that run once. What they write becomes the state before the first run.
  void BeginInitializing();
  void EndInitializing();
  bool is_initializing() const { return is_initializing_; }

  // Gives a region an input for each slot that is passed. Returns their last values.
  Values FinishRegion();
  // For the main graph, after its last operator.
  std::vector<TfliteVariable> Variables(int64_t subgraph) const;

  // What each resource tensor refers to. A table goes by its keys.
  absl::flat_hash_map<const Value*, Slot> handles;

 private:
  Value* Open(const Slot& slot, const Value& like);
  void AddRegionInputs();

  Graph& graph_;
  StateFlow* outer_ = nullptr;
  std::vector<Slot>* passed_ = nullptr;
  size_t input_count_ = 0;
  bool is_initializing_ = false;
  std::map<Slot, Value*> now_;
  // These two only for the main graph.
  std::map<Slot, Value*> before_first_run_;
  std::vector<std::pair<Slot, Value*>> at_start_;
};

}  // namespace tf2onnx
