#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tf2onnx/common.h"
#include "tf2onnx/inspect.h"
#include "tf2onnx/ops.h"
#include "tf2onnx/quantize.h"
#include "tf2onnx/verify.h"

// Converts ONNX to TensorFlow's formats: see docs/export.md.
namespace tf2onnx {

enum class ExportFormat { kSavedModel, kGraphDef, kTflite };

// "SavedModel", "GraphDef" or "TFLite".
std::string_view NameOf(ExportFormat format);

// The fields are the command's flags of the same names.
struct ExportOptions {
  // The ONNX file.
  std::string model;
  // If unset, `output` must end in ".tflite" or ".pb".
  std::optional<ExportFormat> to;
  // Empty: the model's name with "_saved_model", ".pb" or ".tflite", in the current folder.
  std::string output;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::optional<int64_t> batch;
  std::string patch;
  std::vector<std::string> inputs_as_nhwc;
  std::vector<std::string> outputs_as_nhwc;
  // Stores the weights as float16.
  bool fp16 = false;
  // Stores the weights as is always done past 2 GiB: in a SavedModel as variables, and in TFLite
  // behind the FlatBuffer.
  bool external_data = false;
  // For a quantized TFLite model: its float inputs and outputs become the integers behind them.
  bool integer_io = false;
  bool optimize = true;
  std::string dump_ir;
  bool dry_run = false;
  std::string report;
  // If set, compares the result with the ONNX model. The result is kept even if they differ.
  std::optional<ComparisonOptions> verify;
  MessageHandler on_message;
  ProgressHandler on_progress;
  // For TFLite: see docs/quantizing.md. `data` and `python` also serve `verify` if it has none.
  std::optional<QuantizeMode> quantize;
  std::string data;
  std::string python;
  std::vector<std::string> keep_float;
  // Off under --quiet, as finding the advice can take a second translation. A report has it anyway.
  bool checks_gpu = true;
};

struct Exported {
  ExportFormat format = ExportFormat::kSavedModel;
  // These have the ONNX names, or for a GraphDef, the names of its tensors.
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::string path;
  int64_t node_count = 0;
  int64_t byte_count = 0;
  // False for a dry run.
  bool is_written = true;
  std::optional<Verification> verification;
  std::optional<Quantized> quantized;
  // The inputs and outputs whose integers stand for (integer - zero_point) * scale.
  std::vector<QuantizedPort> quantized_ports;
  // For TFLite, with `checks_gpu` or a report.
  std::optional<GpuFit> gpu;
};

// If exporting fails, nothing but the report is written, and an earlier model stays as it was.
absl::StatusOr<Exported> Export(const ExportOptions& options);

// The ONNX ops that Export supports for this format, sorted by name.
std::vector<SupportedOp> ExportableOps(ExportFormat format);

}  // namespace tf2onnx
