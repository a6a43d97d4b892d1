#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "ir/graph.h"

// Families of ONNX ops that several stages treat alike.
namespace tf2onnx {

// Each result element depends only on the inputs' elements at that place, after broadcasting.
bool IsElementwise(std::string_view op);
// An elementwise op whose result is bool whatever its inputs are.
bool IsPredicate(std::string_view op);
// The Reduce ops, which take their axes as the second input.
bool IsReduction(std::string_view op);
// Keeps the elements and their order, and changes only the shape.
bool IsReshaping(std::string_view op);
// The same, or a Transpose.
bool MovesElements(std::string_view op);
bool IsRandom(std::string_view op);
// Belongs to the domain ai.onnx.ml, whose version does not follow the opset.
bool IsMlOp(std::string_view op);

// That of onnxruntime-extensions.
inline constexpr std::string_view kExtensionsDomain = "ai.onnx.contrib";

// The IR's name for an op that the user's runtime provides. Passes leave such ops alone.
std::string CustomOpName(std::string_view domain, std::string_view op);
// The domain and the op, for such a name.
std::optional<std::pair<std::string_view, std::string_view>> SplitCustomOp(std::string_view name);

// Fails with an internal error if the graph or a region uses an op that the IR does not have. The
// source lists them; custom ops and nodes of other dialects are allowed too.
void RequireKnownOps(const Graph& graph);

}  // namespace tf2onnx
