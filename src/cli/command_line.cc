#include "cli/command_line.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "cli/completion.h"
#include "cli/flags.h"
#include "cli/help_texts.h"

namespace tf2onnx {
namespace {

std::string VersionText() {
  return absl::StrCat("tf2onnx-cpp ", Version(), "\nONNX opsets ", LowestOpset(), " to ",
                      NewestOpset(), ", by default ", DefaultOpset(),
                      "\nBuilt with " TF2ONNX_LIBRARIES);
}

// Hidden flags are in no group.
std::vector<CommandOutline> OutlineOf(const CLI::App& app, bool with_hidden) {
  std::vector<CommandOutline> commands;
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    commands.push_back({command->get_name(), command->get_description()});
    for (const CLI::Option* flag : command->get_options()) {
      if (flag->get_group().empty() && !with_hidden) continue;
      const std::string value = flag->get_expected_max() > 0 ? flag->get_type_name() : "";
      for (const std::string& name : flag->get_lnames())
        commands.back().flags.push_back({name, flag->get_description(), value});
    }
  }
  return commands;
}

// Python tf2onnx's names mix - and _, so either is taken for the other.
void RespellFlags(const CLI::App& app, std::vector<std::string>& arguments) {
  const auto plain = [](std::string_view name) { return absl::StrReplaceAll(name, {{"_", "-"}}); };
  std::map<std::string, std::string> spellings;
  for (const CommandOutline& command : OutlineOf(app, /*with_hidden=*/true)) {
    for (const FlagOutline& flag : command.flags) spellings["--" + plain(flag.name)] = flag.name;
  }
  for (std::string& argument : arguments) {
    if (argument == "--") break;
    const auto known = spellings.find(plain(argument.substr(0, argument.find('='))));
    if (known != spellings.end()) argument.replace(2, known->second.size(), known->second);
  }
}

// CLI11 would take the word after `--tag=` for its value.
void SeparateEmptyValues(std::vector<std::string>& arguments) {
  for (auto word = arguments.begin(); word != arguments.end() && *word != "--"; ++word) {
    if (!word->starts_with("--") || word->find('=') != word->size() - 1) continue;
    word->pop_back();
    word = arguments.insert(std::next(word), "");
  }
}

WrongUsage Complaint(const CLI::App& app, std::string_view what) {
  const auto chosen = app.get_subcommands();
  const std::string name = chosen.empty() ? "" : chosen[0]->get_name();
  const CLI::Option* report = name.empty() ? nullptr : chosen[0]->get_option_no_throw("--report");
  return {absl::StrCat(what, "\nSee 'tf2onnx-cpp ", name, name.empty() ? "" : " ", "--help'."),
          name, report != nullptr && report->count() == 1 ? report->results()[0] : ""};
}

}  // namespace

CommandLine ParseCommandLine(int argc, const char* const* argv) {
  CommandLine line;
  CLI::App app("Converts TensorFlow models to ONNX and back, without TensorFlow.", "tf2onnx-cpp");
  app.set_version_flag("--version", VersionText);
  app.require_subcommand(0, 1);
  app.footer(kMainFooter);
  app.get_formatter()->enable_footer_formatting(false);
  const auto add = [&](const char* name, const char* help, const char* footer) -> CLI::App& {
    return *app.add_subcommand(name, help)->footer(footer);
  };

  ConvertOptions convert_options;
  CLI::App& convert = add("convert", "Convert a model to ONNX", kConvertFooter);
  AddConvertFlags(convert, convert_options);
  AddForeignFlags(convert, line.warnings);

  ExportOptions export_options;
  CLI::App& to_tensorflow =
      add("export", "Convert an ONNX model to a SavedModel, a GraphDef or TFLite", kExportFooter);
  AddExportFlags(to_tensorflow, export_options);

  VerifyOptions verify_options;
  CLI::App& verify = add("verify", "Compare a converted model with its source", kVerifyFooter);
  AddVerifyFlags(verify, verify_options);

  FreezeOptions freeze_options;
  CLI::App& freeze =
      add("freeze", "Write a frozen GraphDef, with the weights inside", kFreezeFooter);
  AddFreezeFlags(freeze, freeze_options);
  for (CLI::App* command : {&convert, &to_tensorflow, &verify, &freeze})
    AddVerbosityFlags(*command, line.verbosity);

  InspectCommand inspect_command;
  CLI::App& inspect = add(
      "inspect", "Show a model's inputs, outputs and ops, and how to convert it", kInspectFooter);
  AddInspectFlags(inspect, inspect_command);

  OpsCommand ops_command;
  CLI::App& ops = add("ops", "List the supported ops, with their lowest opsets and limits", "");
  AddFormatFlag(ops, ops_command.to, "List the ONNX ops that export supports for this format");
  const auto choose_ops = [&](const std::string& format) {
    ops_command.from = format == "keras"    ? OpSet::kKeras
                       : format == "tflite" ? OpSet::kTflite
                                            : OpSet::kTensorFlow;
  };
  ops.add_option_function<std::string>(
         "--from", choose_ops,
         "List the ops of this format: tensorflow (the default), keras, tfjs or tflite")
      ->transform(CLI::IsMember({"keras", "tensorflow", "tfjs", "tflite"}, CLI::ignore_case)
                      .description(""))
      ->type_name("FORMAT")
      ->excludes("--to");
  ops.add_flag("--json", ops_command.json, "Print JSON");

  std::string shell;
  CLI::App& completion = add("completion", "Print a shell's completion script", kCompletionFooter);
  completion.add_option("shell", shell)->required()->check(CLI::IsMember({"bash", "zsh", "fish"}));

  std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
  RespellFlags(app, arguments);
  SeparateEmptyValues(arguments);
  std::ranges::reverse(arguments);  // CLI11 takes them from the back.
  try {
    app.parse(arguments);
    line.command = Complaint(app, "name a command, such as convert or inspect");
    if (convert.count("--verify") == 0) convert_options.verify.reset();
    if (convert.parsed()) line.command = convert_options;
    if (to_tensorflow.count("--verify") == 0) export_options.verify.reset();
    if (to_tensorflow.parsed()) line.command = export_options;
    if (verify.parsed()) line.command = verify_options;
    if (freeze.parsed()) line.command = freeze_options;
    if (inspect.parsed()) line.command = inspect_command;
    if (ops.parsed()) line.command = ops_command;
    if (completion.parsed())
      line.command = PrintCommand{CompletionScript(shell, OutlineOf(app, /*with_hidden=*/false))};
  } catch (const CLI::CallForHelp&) {
    line.command = PrintCommand{app.help()};
  } catch (const CLI::CallForVersion& version) {
    line.command = PrintCommand{absl::StrCat(version.what(), "\n")};
  } catch (const CLI::ParseError& error) {
    line.command = Complaint(app, error.what());
  }
  return line;
}

}  // namespace tf2onnx
