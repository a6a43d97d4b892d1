#pragma once

#include <map>
#include <string>

#include "tf_graph.pb.h"

// What makes a graph of TensorFlow.js one of TensorFlow.
namespace tf2onnx {

// In front of the names of the initializer's nodes.
inline constexpr std::string_view kInitializerScope = "initializer/";

// Gives the fused ops TensorFlow's names and attributes, and mends what the converter's renaming of
// constants breaks in functions. Each constant gets an empty tensor, as its elements are in the
// shards.
void RepairGraph(tf::GraphDef& graph);

// Adds the nodes that fill the tables. A table of both graphs is one by its name. `captured` maps a
// placeholder of `graph` to the initializer's tensor that it is fed.
void AddInitializer(const tf::GraphDef& initializer,
                    const std::map<std::string, std::string>& captured, tf::GraphDef& graph);

}  // namespace tf2onnx
