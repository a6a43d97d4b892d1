#pragma once

#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "loader/tensorflow/function_outline.h"

namespace tf2onnx {

// Counts what inlining would make, without making it.
class InliningCosts {
 public:
  explicit InliningCosts(const FunctionLibrary& functions) : functions_(functions) {}

  // Gives a defect to each call of the graph that would take it past a limit.
  void RefuseExcess(Graph& graph);

  // Whether this call closes a cycle. Without such calls, the counts hold.
  bool IsRecursion(const std::string& caller, const std::string& callee) const {
    return recursions_.contains(std::pair(caller, callee));
  }

  // A function that is passed in as an attribute could not be counted ahead. Fails once such calls
  // add up to too much.
  void CountIfUnforeseen(const std::string& caller, const Node& call, const std::string& callee);

 private:
  // In floating point, as a few doublings overflow any integer.
  struct Cost {
    double nodes = 0;
    double bytes = 0;
    int depth = 0;

    void Add(const Cost& other);
    // Of the limit that it comes closest to.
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
