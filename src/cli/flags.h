#pragma once

#include "CLI/CLI.hpp"
#include "cli/command_line.h"

// The flags of each command.
namespace tf2onnx {

void AddConvertFlags(CLI::App& command, ConvertOptions& options);
void AddExportFlags(CLI::App& command, ExportOptions& options);
void AddFormatFlag(CLI::App& command, std::optional<ExportFormat>& format, const std::string& help);
void AddVerifyFlags(CLI::App& command, VerifyOptions& options);
void AddFreezeFlags(CLI::App& command, FreezeOptions& options);
void AddInspectFlags(CLI::App& command, InspectCommand& inspect);
void AddVerbosityFlags(CLI::App& command, Console::Verbosity& verbosity);
// Flags of Python tf2onnx that don't apply here. Using one gives a warning or an error.
void AddForeignFlags(CLI::App& command, std::vector<std::string>& warnings);

}  // namespace tf2onnx
