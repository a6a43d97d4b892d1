#pragma once

#include "ir/graph.h"
#include "loader/tflite/tflite_file.h"
#include "tf_ops/expansion_budget.h"

// An operator's code and options, as the op and attributes of tflite_ops/source_ops.h.
namespace tf2onnx {

bool IsCustom(const tflite::OperatorCode& code);
std::string OpNameOf(const tflite::OperatorCode& code);

// Reads all that it can, and then fails if an option is damaged or newer than we know.
void ReadBuiltinOptions(const tflite::Operator& op, Attributes& attributes);

void ReadCustomOptions(std::string_view options, ExpansionBudget& budget, Node& node);

}  // namespace tf2onnx
