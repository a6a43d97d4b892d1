#include "normalize/resolved_ops.h"

namespace tf2onnx {

std::vector<ResolvedOps> OpsThatNormalizingResolves() {
  // clang-format off
  return {
      {{"Placeholder", "PlaceholderV2"}, ""},
      {{"IteratorGetNext", "IteratorGetNextSync", "IteratorV2", "FIFOQueueV2", "QueueDequeueV2",
        "QueueDequeueManyV2", "QueueDequeueUpToV2"},
       "the batch becomes an input of the model"},
      {{"IdentityN", "NoOp", "PartitionedCall", "StatefulPartitionedCall"}, ""},
      {{"BatchFunction"}, "each run is one batch, which is not padded"},
      {{"OptionalFromValue", "OptionalNone", "OptionalGetValue", "OptionalHasValue"},
       "as in the gradient of tf.cond: no list inside, and no loop carries it"},
      {{"For", "MapDefun"}, ""},
      {{"TensorArray", "TensorArrayV2", "TensorArrayWrite", "TensorArrayWriteV2", "TensorArrayRead",
        "TensorArrayReadV2", "TensorArrayGather", "TensorArrayGatherV2", "TensorArrayScatter",
        "TensorArrayScatterV2", "TensorArrayConcat", "TensorArrayConcatV2", "TensorArraySplit",
        "TensorArraySplitV2", "TensorArraySize", "TensorArraySizeV2"},
       ""},
      {{"Assert", "PrintV2"}, "dropped"},
      {{"If", "StatelessIf", "Case", "StatelessCase", "While", "StatelessWhile", "Switch",
        "RefSwitch", "Merge", "RefMerge", "Enter", "RefEnter", "Exit", "NextIteration", "LoopCond",
        "TensorArrayCloseV3", "XlaIf", "XlaWhile"},
       ""},
      {{"Variable", "VariableV2", "VarHandleOp"}, "the value must be in a checkpoint"},
      {{"ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape"}, ""},
      {{"IsVariableInitialized", "VarIsInitializedOp"}, "always true"},
      {{"Assign", "AssignAdd", "AssignSub", "AssignVariableOp", "AssignAddVariableOp",
        "AssignSubVariableOp", "CountUpTo", "ResourceCountUpTo", "StridedSliceAssign",
        "ResourceStridedSliceAssign", "ScatterUpdate", "ScatterAdd", "ScatterSub", "ScatterMax",
        "ScatterMin", "ScatterNdUpdate", "ScatterNdAdd", "ScatterNdSub", "ScatterNdMax",
        "ScatterNdMin", "ResourceScatterUpdate", "ResourceScatterAdd", "ResourceScatterSub",
        "ResourceScatterMax", "ResourceScatterMin", "ResourceScatterNdUpdate",
        "ResourceScatterNdAdd", "ResourceScatterNdSub", "ResourceScatterNdMax",
        "ResourceScatterNdMin", "ScatterMul", "ScatterDiv", "ResourceScatterMul",
        "ResourceScatterDiv", "RngReadAndSkip", "RngSkip"},
       "what a run leaves for the next is an input and an output"},
      {{"StatefulStandardNormalV2", "StatefulTruncatedNormal", "StatefulUniform",
        "StatefulUniformFullInt", "StatefulUniformInt"},
       "Philox, not ThreeFry; the generator is an input and an output"},
      {{"HashTable", "HashTableV2"}, "constant keys"},
      {{"MutableHashTableV2", "MutableHashTableOfTensorsV2", "MutableDenseHashTableV2"},
       "scalar keys; the contents must be in a checkpoint, and no run may change them"},
      {{"LookupTableFind", "LookupTableFindV2"}, "may need ai.onnx.ml"},
      {{"LookupTableSize", "LookupTableSizeV2"}, ""},
      {{"LookupTableExportV2"},
       "no dense table; the entries come as they are stored, where TensorFlow has no fixed order"},
      {{"FusedPadConv2D", "FusedResizeAndPadConv2D", "_UnaryOpsComposition"}, ""},
      {{"_FusedConv2D", "_FusedConv3D", "_FusedDepthwiseConv2dNative", "_FusedMatMul"},
       "fused with BiasAdd, Add, FusedBatchNorm, Relu, Relu6, LeakyRelu, Elu, Tanh or Sigmoid"},
  };
  // clang-format on
}

}  // namespace tf2onnx
