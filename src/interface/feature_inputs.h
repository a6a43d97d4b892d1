#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/log.h"
#include "ir/interface.h"
#include "loader/signature.h"

// --features-as-inputs: the features that a graph parses from serialized tf.Examples take the place
// of those as its inputs.
namespace tf2onnx {

// The items of --inputs that name no feature, and so can be looked up before there are any.
std::vector<std::string> InputsOtherThanFeatures(const std::vector<std::string>& inputs,
                                                 const Graph& graph, const Signature* signature);

class FeatureInputs {
 public:
  // Adds nodes to `graph`, which read nothing but each other, and gives them the users of the
  // parsers and of the Examples. `named` is all of --inputs, and `named_others` the part that
  // `interface` was chosen by. A failure changes none of the users.
  FeatureInputs(Graph& graph, Interface& interface, const std::vector<std::string>& named,
                const std::vector<std::string>& named_others, const Log& log);

  // Once the graph is final: fails if it needs the Examples for more than their number, and says
  // which features it does not need.
  void Check(const Interface& interface, const Log& log) const;
  // Gives the users back, so that the new nodes may go.
  void Undo();

 private:
  // Each tensor of the source, and the one that has taken its place.
  std::vector<std::pair<Value*, Value*>> replaced_;
  Values blank_examples_;
  Values values_of_features_;
};

}  // namespace tf2onnx
