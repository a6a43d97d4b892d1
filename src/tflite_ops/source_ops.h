#pragma once

#include <string>
#include <string_view>
#include <vector>

// What the loader and the handlers agree on for a TFLite graph.
//
// A node's op is the name of a builtin operator, such as "CONV_2D", or a custom one's code, such as
// "FlexErf". Its attributes are the fields of its options, with an enum's value as its name. Inputs
// are made by "Placeholder" nodes, and weights by "Const" nodes.
//
// State is data flow. An operator that changes state has a further output for each new value, and
// one with subgraphs takes and gives all the state that they use, after its own operands.
namespace tf2onnx {

// Gives a variable's value at the start of a run. Its input, if any, is the value for the first
// run.
inline constexpr const char* kTfliteState = "State";

// A Flex operator is the TensorFlow op whose name follows this.
inline constexpr std::string_view kFlexPrefix = "Flex";

// Attributes. The positions of the inputs that an operator overwrites, in the order of its further
// outputs; the version of its code; and a custom operator's options, where they are no map.
inline constexpr const char* kOverwrittenInputs = "_overwritten_inputs";
inline constexpr const char* kOperatorVersion = "_version";
inline constexpr const char* kRawOptions = "custom_options";

// On an integer LSTM: the scale and the zero point with which it rounds its hidden values.
inline constexpr const char* kHiddenLevels = "_hidden_levels";
// Marks a DEQUANTIZE whose weights don't stay narrow: with --dequantize, or for a first value.
inline constexpr const char* kExpandsWeights = "_expands_weights";

// On a constant whose levels take less than a byte in the file: their type, such as "int4".
inline constexpr const char* kStoredType = "_stored_type";

// In the order of their codes.
std::vector<std::string> BuiltinOperatorNames();

}  // namespace tf2onnx
