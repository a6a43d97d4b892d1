#pragma once

#include <functional>
#include <span>

#include "base/atomic_file.h"
#include "emitter/emitter.h"
#include "handlers/registry.h"
#include "interface/select_interface.h"
#include "loader/loader.h"
#include "pipeline/translation.h"
#include "tf2onnx/freeze.h"
#include "tf2onnx/inspect.h"

namespace tf2onnx {

// Sees the graph as the file has it, and then each further graph of the model that is used.
using GraphObserver = std::function<void(const Graph&)>;

// What a message that says how to get around some problems starts from.
struct Refusal {
  const Interface& interface;
  const Problems& problems;
  const FixedFlags& flags;
};

// One format that is read: its loader, what has to happen before lowering, and what it can become.
struct InputFormat {
  const Loader* loader;
  // Fails on flags that the format does not have.
  LoadRequest (*request_for)(const Source&);
  // Makes the nodes that users can name, as by inlining calls.
  void (*expand)(SourceModel&, const Source&, const Log&, const GraphObserver&);
  // Chooses the part that the flags ask for, and readies it for lowering. There may be no outputs.
  Interface (*prepare)(SourceModel&, const Source&, const InterfaceRequest&, const Log&);
  // `inspect` tries the first.
  std::span<const Emitter* const> emitters;

  // As in "can't be converted".
  const char* verb;
  // The lines that follow a list of unsupported ops.
  std::string (*advise)(const Refusal&);
  // For `inspect`: counts one graph; adds what only this format has; gives a command that works.
  void (*count)(const Graph&, Inspection&);
  void (*describe)(SourceModel&, const Source&, Inspection&) = nullptr;
  std::string (*command_for)(const Source&, const SourceModel&, const Inspection&, const Refusal&);
  // For --output_frozen_graph. The caller commits the file.
  FrozenGraph (*freeze)(const SourceModel&, const Interface&, AtomicFile&) = nullptr;
};

extern const InputFormat kOnnxInput;
extern const InputFormat kTensorFlowInput;

// The format of the model at `path`, among those that can reach `emitter`, if one is given.
const InputFormat& FormatOf(const std::string& path, const Emitter* emitter = nullptr);

// The handlers of all dialects.
const Registry& BuiltInHandlers();

}  // namespace tf2onnx
