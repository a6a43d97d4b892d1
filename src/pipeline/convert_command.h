#pragma once

#include <string>

#include "pipeline/formats.h"

// What `inspect` says alike of all formats that convert to ONNX.
namespace tf2onnx {

// Declared sizes can be anything, so sums of them stop at the largest number.
void AddElements(const Shape& shape, int64_t& total);

// Weights count as parameters, and inputs not at all. `own_steps` are the ops that the loader adds.
void CountNodesExcept(std::initializer_list<std::string_view> own_steps, const Graph& graph,
                      Inspection& inspection);

std::vector<SignatureInfo> DescribeSignatures(const SourceModel& model);

// The flags that the user gave, with the format, inputs and outputs spelled out. `choice` is the
// flag for the signature, with its value. Empty if no part of the model converts.
std::string ConvertCommand(const Source& source, const char* format_flag,
                           const std::pair<const char*, std::string>& choice,
                           const Refusal& refusal);

}  // namespace tf2onnx
