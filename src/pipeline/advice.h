#pragma once

#include <optional>
#include <string>
#include <vector>

#include "interface/suggest_cuts.h"
#include "pipeline/formats.h"

// The ways out of a failed conversion. Each is tried before it is given.
namespace tf2onnx {

class Adviser {
 public:
  Adviser(const Interface& interface, FixedFlags flags);

  // Parts without the `avoided` nodes that do convert, the best first.
  std::vector<Cut> CutsAround(NodeSet avoided) const;
  // These two give the flags, if the whole model converts with them.
  std::optional<std::string> PassingThrough(const std::vector<std::string>& ops) const;
  std::optional<std::string> AddingInputs(const Values& missing) const;
  // "--allow-float32", with an --opset if the one that is given does not do.
  std::optional<std::string> AllowingFloat32() const;
  // The --extra_opset for onnxruntime-extensions, with an --opset in the same way.
  std::optional<std::string> AllowingExtensions() const;
  // "--features-as-inputs", with the extensions and an --opset if it needs those too.
  std::optional<std::string> FeedingFeatures() const;
  bool HelpsToFixBatch() const;
  // Whether it converts with some fixed size for each free one, and scalars for unknown ranks.
  bool HelpsToFixSizes() const;
  // Whether it is only --target that stands in the way.
  bool HelpsToChangeTarget() const;
  bool HelpsToResetState() const;
  // The inputs with free sizes, if no node lacks a size once those are fixed.
  std::vector<Port> InputsThatNeedShapes() const;

 private:
  Interface WithoutNextState() const;

  const Interface& interface_;
  FixedFlags flags_;
};

// The lines that say how to convert with, or without, these unsupported ops.
std::string AdviceOnUnsupported(const Refusal& refusal);
// Its two parts: the flags for the whole model, and the cuts. Either may be empty.
std::string AdviceOnFlags(const Refusal& refusal);
std::string AdviceOnCuts(const Refusal& refusal);

// Says which sizes to fix. Empty if that does not help.
std::string DescribeNeededShapes(const Adviser& adviser);

// The nodes to cut off: those that are unsupported, or that the opset can't express.
NodeSet NodesInTheWay(const Interface& interface, const Problems& problems);

// Empty without cuts.
std::string DescribeCuts(const Interface& interface, const std::vector<Cut>& cuts);

// "--inputs a:0 --outputs b:0", with the shapes, layouts and new names that the user gave.
std::string FlagsFor(const Interface& interface);

}  // namespace tf2onnx
