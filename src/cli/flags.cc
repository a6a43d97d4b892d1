#include "cli/flags.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace tf2onnx {
namespace {

// Each use of the flag takes one argument, so that a bare path may follow it.
void AddList(CLI::App& command, const std::string& name, std::vector<std::string>& items,
             const std::string& help) {
  command.add_option(name, items, help)->allow_extra_args(false)->type_name("A,B");
}

template <typename Options>
void AddBatchAndPatchFlags(CLI::App& command, Options& options) {
  command.add_option("--batch", options.batch, "Fix the first dimension of the inputs")
      ->type_name("N");
  command
      .add_option("--patch", options.patch,
                  "A JSON file that overrides attributes and constant inputs of nodes")
      ->type_name("FILE");
}

void AddSourceFlags(CLI::App& command, Source& source) {
  command.add_option("model", source.path, "The model; its format is found from its content")
      ->type_name("PATH");
  command.add_option("--graphdef,--input", source.graphdef, "A GraphDef, binary or text")
      ->type_name("FILE");
  command
      .add_option("--checkpoint", source.checkpoint,
                  "A checkpoint: its .meta file, prefix, .index or data file, or training folder. "
                  "With --graphdef, that graph's values")
      ->type_name("PATH");
  command
      .add_option("--saved-model", source.saved_model, "A SavedModel's folder or saved_model.pb")
      ->type_name("PATH");
  command.add_option("--tflite", source.tflite, "A TFLite model, or a .task bundle")
      ->type_name("FILE");
  command.add_option("--tfjs", source.tfjs, "A TensorFlow.js model: its model.json or folder")
      ->type_name("PATH");
  command
      .add_option("--keras", source.keras,
                  "A Keras model: a .keras file or folder, an .h5 file, or a JSON architecture")
      ->type_name("PATH");
  command
      .add_option("--weights", source.weights,
                  "The Keras model's weights, if they are in a file of their own")
      ->type_name("FILE");
  command.add_flag("--run-keras-code", source.run_keras_code,
                   "Have Keras load a model that holds Python code. This runs the file's code");
  command
      .add_option("--bundle-model", source.bundle_model,
                  "The model to take from a .task bundle. Default: the only one")
      ->type_name("NAME");
  command.add_flag("--dequantize", source.dequantize,
                   "Make a quantized TFLite model float32, with its inputs and outputs");
  // Bound to the optional itself, an empty text would count as no value.
  command
      .add_option_function<std::string>(
          "--tag", [&source](const std::string& tags) { source.tag = tags; },
          "The SavedModel's tags, or '' for none. Default: serve, or the only set")
      ->type_name("A,B");
  command
      .add_option("--signature_def", source.signature_def,
                  "Default: serving_default, or the only signature")
      ->type_name("NAME");
  command
      .add_option(
          "--concrete_function", source.concrete_function,
          "A traced function instead of a signature: NAME, NAME:N, or N for a trace of __call__")
      ->type_name("WHICH");
  command.add_flag("--use-graph-names", source.use_graph_names,
                   "Name inputs and outputs as the graph does, not by the signature's keys");
  AddList(command, "--inputs", source.inputs,
          "Input tensors, each with an optional shape: x:0[batch,224,224,3]. Any tensor can be "
          "one. Default: found");
  AddList(command, "--outputs", source.outputs, "Output tensors. Default: found");
  AddBatchAndPatchFlags(command, source);
  command
      .add_option("--constant", source.constants,
                  "Fix a placeholder, as in is_training=false or size=[224,224]; may be repeated")
      ->allow_extra_args(false)
      ->type_name("NAME=VALUE");
  AddList(command, "--use_default", source.use_default, "Placeholders whose default becomes fixed");
  AddList(command, "--ignore_default", source.ignore_default,
          "Placeholders with a default that become required inputs");
  command.add_flag("--features-as-inputs", source.features_as_inputs,
                   "Take the features that the model parses from serialized tf.Examples as its "
                   "inputs, with their names, shapes and defaults");
  command.add_flag(
      "--inference-mode", source.inference_mode,
      "Make batch norm use its moving statistics, and remove dropout and augmentation");
  command.add_flag("--expose-state", source.expose_state,
                   "Make inputs and outputs of all variables that a run changes, not only of those "
                   "that reach an output");
  command.add_flag("--reset-state", source.reset_state,
                   "Start every run from the stored variables, instead of taking state as inputs");
}

template <typename Options>
void AddPortFlags(CLI::App& command, Options& options) {
  AddList(command, "--inputs-as-nchw", options.inputs_as_nchw,
          "Channels-last inputs that the ONNX model takes channels-first");
  AddList(command, "--outputs-as-nchw", options.outputs_as_nchw,
          "Channels-last outputs that the ONNX model gives channels-first");
  AddList(command, "--rename-inputs", options.rename_inputs, "A new name for each input");
  AddList(command, "--rename-outputs", options.rename_outputs, "A new name for each output");
}

void AddTargetFlag(CLI::App& command, std::string& target) {
  command.add_option("--target", target, "onnxruntime (the default), openvino, opencv or tensorrt")
      ->type_name("RUNTIME");
}

void AddReportFlag(CLI::App& command, std::string& path) {
  command.add_option("--report", path, "Write a JSON record of the run, on failure too")
      ->type_name("FILE");
}

std::vector<CLI::Option*> AddComparisonFlags(CLI::App& command, ComparisonOptions& options) {
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return command.add_option(name, value, help)->type_name(type);
  };
  return {
      add("--python", options.python, "PROGRAM",
          "A Python with onnxruntime, and tensorflow or ai-edge-litert. Default: "
          "$TF2ONNX_CPP_PYTHON, the one that installed the wheel, or python3"),
      add("--data", options.data, "FILE",
          "An .npz file of inputs; with expected outputs too, the source need not run"),
      add("--save-data", options.save_data, "FILE",
          "Write the inputs and expected outputs as such a file"),
      add("--rtol", options.rtol, "X", "The error allowed as a part of each value. Default: 1e-4"),
      add("--atol", options.atol, "X",
          "The error allowed beyond that. Default: 1e-4 of the largest value"),
      command.add_flag("--layers", options.layers,
                       "Compare every layer, and name the first that diverges"),
      add("--html", options.html, "FILE", "Write the results as a page"),
  };
}

template <typename Options>
void AddChannelsLastFlags(CLI::App& command, Options& options) {
  AddList(command, "--inputs-as-nhwc", options.inputs_as_nhwc,
          "Channels-first inputs that the exported model takes channels-last");
  AddList(command, "--outputs-as-nhwc", options.outputs_as_nhwc,
          "Channels-first outputs that the exported model gives channels-last");
}

// Those that both directions have.
template <typename Options>
void AddRunFlags(CLI::App& command, Options& options) {
  command.add_flag("!--no-optimize", options.optimize, "Run no optimization pass");
  command.add_option("--dump-ir", options.dump_ir, "Write the IR after each step into this folder")
      ->type_name("DIR");
  command.add_flag("--dry-run", options.dry_run, "Do everything but write the model");
  AddReportFlag(command, options.report);
  CLI::Option* verify = command.add_flag("--verify", "Then compare the model with its source");
  for (CLI::Option* flag : AddComparisonFlags(command, options.verify.emplace()))
    flag->needs(verify);
}

// Comes after AddRunFlags(), whose --data and --python it shares.
void AddQuantizeFlags(CLI::App& command, ExportOptions& options) {
  const auto choose = [&options](const std::string& name) {
    for (const QuantizeMode mode : {QuantizeMode::kDynamic, QuantizeMode::kInt8}) {
      if (absl::EqualsIgnoreCase(name, NameOf(mode))) options.quantize = mode;
    }
    if (!options.quantize)
      throw CLI::ValidationError("--quantize", name + " is not dynamic or int8");
  };
  command
      .add_option_function<std::string>("--quantize", choose,
                                        "For TFLite: dynamic makes the weights int8, and int8 all "
                                        "tensors, with ranges from --data")
      ->type_name("MODE");
  AddList(command, "--keep-float", options.keep_float,
          "Nodes that --quantize leaves as they are; * and ? are wildcards");
  const auto share = [&](const char* name, std::string& value, const char* help) {
    CLI::Option* flag = command.get_option(name);
    flag->remove_needs(command.get_option("--verify"));
    flag->description(help)->each([&value](const std::string& given) { value = given; });
  };
  share("--data", options.data, "An .npz file of real inputs, for --quantize and --verify");
  share("--python", options.python,
        "A Python with ai-edge-litert or tensorflow, and for --verify onnxruntime. Default: "
        "$TF2ONNX_CPP_PYTHON, the one that installed the wheel, or python3");
}

}  // namespace

void AddConvertFlags(CLI::App& command, ConvertOptions& options) {
  AddSourceFlags(command, options.source);
  command.add_option("-o,--output", options.output, "Default: the model's name with .onnx, here")
      ->type_name("FILE");
  command
      .add_option("--opset", options.opset,
                  absl::StrCat(LowestOpset(), " to ", NewestOpset(), ". Default: ", DefaultOpset(),
                               ", or higher if the model needs it"))
      ->type_name("N");
  AddTargetFlag(command, options.target);
  command
      .add_option("--output_frozen_graph", options.output_frozen_graph,
                  "Also write the frozen GraphDef here")
      ->type_name("FILE");
  AddList(command, "--custom-ops", options.custom_ops,
          "OP or OP:DOMAIN: write these ops as they are, for your runtime to provide");
  AddList(command, "--extra_opset", options.extra_opsets,
          "DOMAIN:VERSION of such ops. ai.onnx.contrib:1 allows onnxruntime-extensions");
  command.add_flag("--external-data", options.external_data,
                   "Put the weights into a file beside the model, as is always done past 2 GiB");
  command.add_flag("--large_model", options.large_model,
                   "Write the model and its weights as a zip archive, if the output ends in .zip");
  command.add_flag("--fp16", options.fp16, "Store the weights and compute in float16");
  command.add_flag("--allow-float32", options.allow_float32,
                   "Compute in float32 what the runtime can't compute in float64");
  AddPortFlags(command, options);
  command.add_flag("--continue_on_error", options.continue_on_error,
                   "On failure, write the nodes that do convert to OUTPUT.partial.onnx");
  AddRunFlags(command, options);
}

void AddFormatFlag(CLI::App& command, std::optional<ExportFormat>& format,
                   const std::string& help) {
  const auto choose = [&format](const std::string& name) {
    const std::string plain =
        absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"-", ""}, {"_", ""}});
    for (const ExportFormat each :
         {ExportFormat::kSavedModel, ExportFormat::kGraphDef, ExportFormat::kTflite}) {
      if (absl::EqualsIgnoreCase(plain, NameOf(each))) format = each;
    }
    if (!format)
      throw CLI::ValidationError("--to", name + " is not saved-model, graphdef or tflite");
  };
  command
      .add_option_function<std::string>("--to", choose, help + ": saved-model, graphdef or tflite")
      ->type_name("FORMAT");
}

void AddExportFlags(CLI::App& command, ExportOptions& options) {
  command.add_option("model", options.model, "The ONNX file")->type_name("FILE");
  AddFormatFlag(command, options.to, "What to write");
  command
      .add_option("-o,--output", options.output,
                  "Default: the model's name with _saved_model, .pb or .tflite, here")
      ->type_name("PATH");
  AddList(command, "--inputs", options.inputs,
          "Inputs, each with an optional shape: x[batch,3,224,224]. Any value can be one");
  AddList(command, "--outputs", options.outputs, "Values to give, instead of the model's outputs");
  AddBatchAndPatchFlags(command, options);
  AddChannelsLastFlags(command, options);
  command.add_flag("--fp16", options.fp16, "Store the weights as float16");
  command.add_flag("--integer-io", options.integer_io,
                   "A quantized TFLite model takes and gives integers, instead of floats");
  command.add_flag("--external-data", options.external_data,
                   "Store the weights as past 2 GiB: as variables, or behind the FlatBuffer");
  AddRunFlags(command, options);
  AddQuantizeFlags(command, options);
}

void AddVerifyFlags(CLI::App& command, VerifyOptions& options) {
  AddSourceFlags(command, options.source);
  command.add_option("--onnx", options.onnx, "The ONNX model")->type_name("FILE");
  AddTargetFlag(command, options.target);
  AddPortFlags(command, options);
  AddChannelsLastFlags(command, options);
  AddReportFlag(command, options.report);
  AddComparisonFlags(command, options.comparison);
}

void AddFreezeFlags(CLI::App& command, FreezeOptions& options) {
  AddSourceFlags(command, options.source);
  command
      .add_option("-o,--output", options.output, "Default: the model's name with .frozen.pb, here")
      ->type_name("FILE");
}

void AddInspectFlags(CLI::App& command, InspectCommand& inspect) {
  AddSourceFlags(command, inspect.options.source);
  command.add_flag("--json", inspect.json, "Print JSON");
  command
      .add_option("--nodes", inspect.options.node_pattern,
                  "List the nodes whose name or op contains this; * and ? are wildcards")
      ->type_name("PATTERN");
}

void AddVerbosityFlags(CLI::App& command, Console::Verbosity& verbosity) {
  CLI::Option* verbose = command.add_flag_callback(
      "-v,--verbose,--debug", [&] { verbosity = Console::Verbosity::kVerbose; },
      "Say what each step does");
  command
      .add_flag_callback(
          "-q,--quiet", [&] { verbosity = Console::Verbosity::kQuiet; },
          "Print only warnings and errors")
      ->excludes(verbose);
}

void AddForeignFlags(CLI::App& command, std::vector<std::string>& warnings) {
  const auto warn = [&warnings](const std::string& library) {
    warnings.push_back(
        "--load_op_libraries " + library +
        " has no effect: converting runs no TensorFlow; --custom-ops passes such ops through");
  };
  command.add_option_function<std::string>("--load_op_libraries", warn)->group("");
}

}  // namespace tf2onnx
