#include "pipeline/report.h"

#include "interface/input_types.h"
#include "api/boundary.h"
#include "pipeline/diagnosis.h"
#include "tf2onnx/convert.h"

namespace tf2onnx {
namespace {

std::vector<TensorInfo> Describe(const std::vector<Port>& ports, const Lowered& lowered) {
  std::vector<TensorInfo> tensors;
  for (const Port& port : ports) {
    const auto found = lowered.types.find(port.value);
    const Type declared = {port.value->dtype(), DeclaredShape(*port.value)};
    tensors.push_back(ToTensorInfo(port.onnx_name,
                                   found != lowered.types.end() ? found->second : declared,
                                   &lowered.graph->symbols));
  }
  return tensors;
}

}  // namespace

void DescribeSuccess(const Conversion& conversion, Report& report) {
  report.opset = conversion.opset;
  report.inputs = conversion.inputs;
  report.outputs = conversion.outputs;
  report.state = conversion.state;
  report.unsupported_ops.clear();
}

void DescribeFailure(const Interface& interface, const Translation& translation, Report& report) {
  report.opset = translation.opset;
  report.inputs = Describe(interface.inputs, translation.lowered);
  report.outputs = Describe(interface.outputs, translation.lowered);
  report.unsupported_ops = translation.obstacles.empty()
                               ? UnsupportedOps(translation.lowered.problems)
                               : UnsupportedOps(translation.obstacles, interface);
}

}  // namespace tf2onnx
