#pragma once

#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "loader/tensorflow/function_outline.h"

namespace tf2onnx {

// Estimates how many nodes and bytes inlining would create, without inlining.
class InliningCosts {
 public:
  explicit InliningCosts(const FunctionLibrary& functions) : functions_(functions) {}

  // Gives a defect to each call of the graph that would take it past a limit.
  void RefuseExcess(Graph& graph);

  // Whether this call closes a cycle. The estimates leave such calls out.
  bool IsRecursion(const std::string& caller, const std::string& callee) const {
    return recursions_.contains(std::pair(caller, callee));
  }

  // Counts a call of a function that was passed in as an attribute, which the estimate can't see.
  // Fails once such calls add up to too much.
  void CountIfUnforeseen(const std::string& caller, const Node& call, const std::string& callee);

 private:
  // Doubles, since nested calls can multiply the counts past any integer type.
  struct Cost {
    double nodes = 0;
    double bytes = 0;
    int depth = 0;

    void Add(const Cost& other);
    // The share used of the limit on nodes or on bytes, whichever is larger.
    double Share() const;
  };

  Cost OfNode(const Node& node);
  Cost OfCall(const FunctionOutline::Call& call);
  Cost OfFunction(const std::string& function);

  const FunctionLibrary& functions_;
  absl::flat_hash_map<std::string, Cost> known_;
  absl::flat_hash_set<std::string> under_way_;
  absl::flat_hash_set<std::pair<std::string, std::string>> recursions_;
  absl::flat_hash_set<std::string> with_open_calls_;
  Cost unforeseen_;
};

}  // namespace tf2onnx
