#pragma once

#include <string>

#include "ir/traversal.h"
#include "loader/keras/layer_tree.h"
#include "loader/keras/node_maker.h"

// Keras hands masks from layer to layer without recording that in the file. These are its rules,
// for each of its versions.
namespace tf2onnx {

class MaskRules {
 public:
  // `is_guess` says that the files state no version.
  MaskRules(NodeMaker& nodes, bool is_guess)
      : nodes_(nodes), version_(nodes.version()), is_guess_(is_guess) {}

  // Adds the masks that reach the layer to its arguments, if they change what it computes. Fails
  // where one is in doubt.
  void PassMasksTo(const Layer& layer, CallArguments& call) const;

  // The mask of the layer's first output, as a Flow without a value. `call` is the one in the file.
  Flow MaskAfter(const Layer& layer, const std::string& name, const CallArguments& call) const;

  // Since Keras 3.8, a MultiHeadAttention takes the masks off its inputs, so that layers that run
  // later find none. The first notes that, and the second gives a flow as such a layer finds it.
  void NoteRemovedMasks(const Layer& layer, const CallArguments& call);
  Flow Current(Flow flow) const;

 private:
  bool StatesMask(const CallArguments& call) const;
  // One for each tensor of the first argument: those that the call gives, or else their own.
  Flows MasksFor(const CallArguments& call, bool takes_given) const;
  Flow MergedMask(const Layer& layer, const std::string& name, const CallArguments& call) const;
  Flow MaskAfterLayer(const Layer& layer, const std::string& name, const CallArguments& call) const;
  bool PassesMaskOn(const Layer& layer) const;

  NodeMaker& nodes_;
  KerasVersion version_;
  bool is_guess_;
  ValueSet unmasked_;
};

}  // namespace tf2onnx
