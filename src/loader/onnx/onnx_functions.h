#pragma once

#include <map>
#include <string>
#include <tuple>

#include "onnx/onnx_pb.h"

namespace tf2onnx {

// The local functions of an ONNX model.
class OnnxFunctions {
 public:
  OnnxFunctions() = default;
  // Fails, before any work is done, if inlining would pass a limit.
  explicit OnnxFunctions(const onnx::ModelProto& model);

  // Null for a node that calls none.
  const onnx::FunctionProto* CalledBy(const onnx::NodeProto& node) const;

 private:
  struct Cost {
    double nodes = 0;
    double bytes = 0;
    int depth = 0;
  };
  Cost CostOf(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, int depth);
  Cost CostOf(const onnx::FunctionProto& function, int depth);

  // By domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::string>, const onnx::FunctionProto*> by_name_;
  std::map<const onnx::FunctionProto*, Cost> costs_;
};

}  // namespace tf2onnx
