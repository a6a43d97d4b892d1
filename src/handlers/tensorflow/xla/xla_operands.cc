#include "handlers/tensorflow/xla/xla_operands.h"

#include "onnx_ops/formulas/axis_lists.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "tf_ops/xla_computations.h"

namespace tf2onnx {

Computation ComputationIn(const NodeContext& node, std::string_view attribute,
                          const std::vector<DType>& parameters, const std::vector<DType>& results) {
  const std::string& name = node.attr<FunctionRef>(attribute).name;
  if (!node.has_attr(ComputationAttribute(attribute)))
    FailUnsupported("its computation '", name, "' lies inside another one");
  const Graph& body = *node.attr<Region>(ComputationAttribute(attribute)).graph;
  return {name, parameters, results, [&](Builder& b, const Values& scalars) {
            try {
              return node.Run(b, body, scalars);
            } catch (const Error& error) {
              Fail(error.kind(), "its computation '", name, "' can't be converted: ", error.what());
            }
          }};
}

GeneralPadding XlaPadding(Builder& b, Value* edges, const Ints& dilations) {
  const int64_t count = std::ssize(dilations);
  RequireNumbers(dilations, count, 1, "input dilations");
  if (count == 0) return {b.Vector({}), b.Vector({}), {}};
  edges = b.Int64(b.Refine(edges, Dims{count, 2}));
  GeneralPadding padding = {ColumnOf(b, edges, 0), ColumnOf(b, edges, 1), dilations};
  for (int64_t& interior : padding.interior) --interior;
  return padding;
}

}  // namespace tf2onnx
