#pragma once

#include <functional>
#include <string>

#include "ir/interface.h"

// What a refusal says of a graph that parses serialized tf.Examples.
namespace tf2onnx {

// Calls `use` with the interface that --features-as-inputs would give, unless that flag would fail
// or do nothing. Afterwards the graph is as it was.
void WithFeaturesAsInputs(const Interface& interface,
                          const std::function<void(const Interface&)>& use);

// Lines that say which feature each needed tensor of the parsers is. Empty without a parser.
std::string DescribeParsedTensors(const Interface& interface);

}  // namespace tf2onnx
