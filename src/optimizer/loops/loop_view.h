#pragma once

#include "ir/regions.h"
#include "onnx_ops/builder.h"

namespace tf2onnx {

// Names the parts of a Loop. A slot is the index of one of its outputs: carried, then stacked.
class LoopView {
 public:
  explicit LoopView(const Node& node)
      : node_(node), body_(*RegionsOf(node).at(0)), inputs_(body_.inputs()) {}

  const Node& node() const { return node_; }
  const Graph& body() const { return body_; }
  int64_t carried_count() const { return OwnInputCount(node_) - kFirstCarried; }
  Value* iteration() const { return inputs_[0]; }
  Value* initial(int64_t slot) const { return node_.input(kFirstCarried + slot); }
  Value* current(int64_t slot) const { return inputs_.at(kFirstCarried + slot); }
  Value* result(int64_t slot) const { return body_.outputs().at(1 + slot); }

  // The inverse of current().
  std::optional<int64_t> SlotOf(const Value* value) const;
  // Returns a captured or constant value of the body as a value of the graph around it, or null.
  Value* Outside(Builder& builder, const Value* value) const;

  // Returns c if the slot starts at the constant c and grows by 1 in each iteration.
  std::optional<int64_t> CounterStart(int64_t slot) const;
  // Returns c if a value of the body is the iteration's number plus the constant c.
  std::optional<int64_t> IterationOffset(const Value* value) const;
  bool IsIteration(const Value* value) const { return IterationOffset(value) == 0; }

 private:
  const Node& node_;
  const Graph& body_;
  Values inputs_;
};

// Skips the casts between int32 and int64 that make the value.
Value* WithoutIndexCasts(Value* value);
// Whether two integers of one element are known to be equal.
bool SameNumber(Value* a, Value* b);

}  // namespace tf2onnx
