#include "loader/onnx/onnx_functions.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"

namespace tf2onnx {
namespace {

[[noreturn]] void FailTooDeep() {
  FailUnsupported("its functions call themselves, or nest more than ", kDeepestCall, " deep");
}

}  // namespace

OnnxFunctions::OnnxFunctions(const onnx::ModelProto& model) {
  for (const onnx::FunctionProto& function : model.functions())
    by_name_[{function.domain(), function.name(), function.overload()}] = &function;
  if (by_name_.empty()) return;
  const Cost cost = CostOf(model.graph().node(), 0);
  if (cost.nodes > kMostNodesAfterInlining || cost.bytes > kMostBytesAfterInlining) {
    FailUnsupported("with its functions inlined it would pass the limit of ",
                    kMostNodesAfterInlining, " nodes or ", kMostBytesAfterInlining, " bytes");
  }
}

const onnx::FunctionProto* OnnxFunctions::CalledBy(const onnx::NodeProto& node) const {
  const auto found = by_name_.find({node.domain(), node.op_type(), node.overload()});
  return found != by_name_.end() ? found->second : nullptr;
}

OnnxFunctions::Cost OnnxFunctions::CostOf(const onnx::FunctionProto& function, int depth) {
  if (!costs_.contains(&function)) {
    Cost cost = CostOf(function.node(), depth + 1);
    cost.bytes += static_cast<double>(function.ByteSizeLong());
    ++cost.depth;
    costs_[&function] = cost;
  }
  return costs_.at(&function);
}

OnnxFunctions::Cost OnnxFunctions::CostOf(
    const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, int depth) {
  if (depth > kDeepestCall) FailTooDeep();
  Cost total;
  const auto add = [&](const Cost& inner, size_t bytes_per_node) {
    total.nodes += inner.nodes;
    total.bytes += inner.bytes + inner.nodes * static_cast<double>(bytes_per_node);
    total.depth = std::max(total.depth, inner.depth);
  };
  for (const onnx::NodeProto& node : nodes) {
    total.nodes += std::max(node.output_size(), 1);
    // Each inlined node gets the call's name, and may refer to its attributes.
    if (const onnx::FunctionProto* function = CalledBy(node))
      add(CostOf(*function, depth), node.ByteSizeLong());
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (!attribute.has_g()) continue;
      Cost region = CostOf(attribute.g().node(), depth + 1);
      ++region.depth;
      add(region, 0);
    }
  }
  if (depth + total.depth > kDeepestCall) FailTooDeep();
  return total;
}

}  // namespace tf2onnx
