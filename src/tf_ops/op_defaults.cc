#include "tf_ops/op_defaults.h"

#include "tf_ops/attr_proto.h"
#include "tf_ops/op_defs.h"

namespace tf2onnx {

void AddDefaultAttributes(Node& node) {
  thread_local OpDefs op_defs;
  const Attributes no_caller;
  ExpansionBudget budget;
  if (const tf::OpDef* signature = op_defs.Find(node.op))
    AttrReader(nullptr, no_caller, budget).AddDefaults(*signature, node.attributes);
}

}  // namespace tf2onnx
