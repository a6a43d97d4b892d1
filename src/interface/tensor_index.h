#pragma once

#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"
#include "loader/signature.h"

namespace tf2onnx {

// Finds the tensors of a source graph by the names that users give.
class TensorIndex {
 public:
  explicit TensorIndex(const Graph& graph);

  // "x" means "x:0". Null where there is none.
  Value* Find(std::string_view name) const;
  // Also takes the name that a tensor has inside the function of `signature`, which may be null.
  Value* Find(std::string_view name, const Signature* signature) const;
  // Why Find() gave null, with the nearest real names.
  std::string ExplainMissing(std::string_view name) const;

 private:
  absl::flat_hash_map<std::string_view, Value*> tensors_;
  const Graph& graph_;
};

}  // namespace tf2onnx
