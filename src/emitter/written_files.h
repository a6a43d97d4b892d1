#pragma once

#include <string>
#include <string_view>

// Tells from a file's bytes whether it is of a kind that we write, and whether we wrote it.
namespace tf2onnx {

enum class Content { kOnnx, kGraphDef, kTflite, kReport, kPage, kSamples, kState, kIrText };

enum class Likeness { kOtherKind, kSameKind, kOurs };

Likeness LikenessTo(Content content, std::string_view bytes);

// Whether the name ends as only files of this kind do.
bool HasEndingOf(Content content, std::string_view path);

// "an ONNX model".
std::string_view NameOf(Content content);

// What our GraphDefs start with: a `debug_info` that names us. A program that saves the graph
// again moves that to the end.
std::string GraphDefMark();

// The comment on each array in a file of state.
inline constexpr std::string_view kStateMark = "state, by tf2onnx-cpp";

}  // namespace tf2onnx
