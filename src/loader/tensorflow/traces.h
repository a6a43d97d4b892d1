#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tf_saved_model.pb.h"

// The traced functions of a TF2 SavedModel, which need not be signatures.
namespace tf2onnx {

// One trace of a function of the root object. It points into the object graph.
struct Trace {
  std::string function;
  int index = 0;
  // The name of its body in the function library.
  std::string_view body_name;
  const tf::FunctionSpec* spec = nullptr;
  // Null where the file lacks it.
  const tf::SavedConcreteFunction* concrete = nullptr;

  // "__call__:1", as --concrete_function takes it.
  std::string Name() const;
};

std::vector<Trace> TracesOf(const tf::SavedObjectGraph& objects);

// Lines such as "  --concrete_function __call__:1  (x: float32[?,3], training=False)".
std::string ListTraces(const std::vector<Trace>& traces);

// The trace that runs when `function` is called for inference with only tensors. Null unless there
// is exactly one.
const Trace* TraceForInference(const std::vector<Trace>& traces, std::string_view function);

// `which` is "name:N", "name" for its only trace or that for inference, or "N" for a trace of
// __call__. Fails with the list to choose from.
const Trace& ChooseTrace(const std::vector<Trace>& traces, const std::string& which);

// Adds a call of the trace to the graph, and makes it the only signature.
void AddCallOfTrace(const Trace& trace, tf::MetaGraphDef& meta_graph);

}  // namespace tf2onnx
