#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/attribute.h"
#include "keras_ops/python_json.h"
#include "keras_ops/version.h"

// What the loader and the handlers agree on for a Keras graph.
//
// A node is one call of a layer. Its op is the layer's class, such as "Conv2D". For a node of
// keras.ops it is "ops." and the class, and for a TFOpLambda or a SlicingOpLambda "tf." and the
// function. Inputs are made by "Placeholder" nodes, and weights by "Const" nodes. A node has only
// as many outputs as the model reads.
//
// Inner models and the layers inside a wrapper are nodes too, and masks are ordinary values.
namespace tf2onnx {

inline constexpr std::string_view kKerasOpPrefix = "ops.";
inline constexpr std::string_view kTensorFlowFunctionPrefix = "tf.";

// The steps that the loader adds, which are no layers:
// A stateful layer's state at the start of a run. Its input is the value for the first run.
inline constexpr const char* kKerasState = "State";
// Hands on the results of an inner model, under that model's name.
inline constexpr const char* kModelResults = "ModelResults";
// Joins the axes of batch and time, for a TimeDistributed.
inline constexpr const char* kStepsAsBatch = "StepsAsBatch";
// The masks after a Concatenate, a Masking and a TimeDistributed of Keras 2.
inline constexpr const char* kConcatenatedMask = "ConcatenatedMask";
inline constexpr const char* kMaskOfMasking = "MaskOfMasking";
inline constexpr const char* kMaskOfSteps = "MaskOfSteps";

// An RNN has a list of `cells`. This setting says whether the file has them in a StackedRNNCells.
inline constexpr const char* kIsStackOfCells = "is_stack";
// What the roles of one cell's weights start with.
inline std::string CellPrefix(int64_t cell) { return "cell_" + std::to_string(cell) + "/"; }

// The only keys of the objects that stand for these values in a CallRecord: {"__input__": 2} is the
// node's input 2, {"__tuple__": [1, 2]}, {"__slice__": [start, stop, step]}, {"__ellipsis__":
// true}.
inline constexpr const char* kInputTag = "__input__";
inline constexpr const char* kTupleTag = "__tuple__";
inline constexpr const char* kSliceTag = "__slice__";
inline constexpr const char* kEllipsisTag = "__ellipsis__";

struct CallRecord {
  KerasVersion version;
  // The layer's config, with the names that Keras 3 uses.
  KerasJson settings = KerasJson::object();
  // The call's arguments, by position and by name.
  KerasJson args = KerasJson::array();
  KerasJson kwargs = KerasJson::object();
  // What each of the node's last inputs is to the layer, such as "kernel" or "query/bias".
  std::vector<std::string> weight_roles;
};

// Simple settings become attributes of their own, so that --patch can change them.
Attributes ToAttributes(const CallRecord& record);
CallRecord ToCallRecord(const Attributes& attributes);

}  // namespace tf2onnx
