#pragma once

#include <functional>
#include <vector>

#include "ir/graph.h"

// A node of any op may hold regions, which are graphs of their own. A region is closed: what it
// needs from outside is passed in as a capture, so a pass can treat each graph alone. A node's
// inputs are its own, then the captures of each region in turn:
//
//   If(condition, captures of then_branch..., captures of else_branch...)
//   Loop(trip count, condition, carried..., captures...) -> carried..., stacked...
//     body(iteration, condition, carried...; captures...) -> condition, carried..., stacked...
namespace tf2onnx {

// A Loop's trip count and condition come before its carried values.
inline constexpr int64_t kFirstCarried = 2;

// In the order of their positions. For an If, the then_branch comes first.
std::vector<Graph*> RegionsOf(const Node& node);

// How many of the node's inputs are no captures.
int64_t OwnInputCount(const Node& node);

// The input of `node` that an input of one of its regions captures; null if it is no capture.
Value* CapturedBy(const Node& node, const Value* region_input);

// Clears a node's regions of unused nodes, and the node of the captures that are then unused.
void TrimRegions(Node& node);

// Visits the regions, from the innermost, and then the graph itself.
void ForEachGraph(Graph& graph, const std::function<void(Graph&)>& visit);

// Whether the graph, or a region at any depth, has such a node.
bool HasNode(const Graph& graph, const std::function<bool(const Node&)>& matches);

}  // namespace tf2onnx
