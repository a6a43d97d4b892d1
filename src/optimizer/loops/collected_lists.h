#pragma once

#include <optional>

#include "optimizer/loops/loop_view.h"

namespace tf2onnx {

// A list to which a loop writes one item in each iteration, and that it does not read. The
// Loop can stack the items itself, so the time stays linear in their number.
class CollectedList {
 public:
  static std::optional<CollectedList> Match(const LoopView& loop, int64_t slot);

  // In the body.
  Value* item() const { return item_; }
  // The list has one slot, which each iteration overwrites. The item is then carried, not stacked.
  bool keeps_last_only() const { return keeps_last_only_; }
  // What that slot holds before the first iteration.
  Value* Blank(Builder& b) const;

  // The list after the loop, from the Loop's output for the items.
  Value* Rebuilt(Builder& b, Value* items) const;

 private:
  Value* item_ = nullptr;
  // What was written before the loop, such as the first item of a tf.scan.
  Values earlier_items_;
  Value* reserved_count_ = nullptr;
  Value* element_shape_ = nullptr;
  bool keeps_last_only_ = false;
  // Each item goes behind the last, so that the list may get longer.
  bool grows_ = false;
};

// Reads from the tensor where a list op's list has turned out to be made of one. Else no values.
Values ReadFromRows(Builder& b, const Node& node);

}  // namespace tf2onnx
