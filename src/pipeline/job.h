#pragma once

#include <functional>
#include <optional>
#include <string>

#include "emitter/npz_file.h"
#include "pipeline/formats.h"
#include "pipeline/report.h"
#include "tf2onnx/convert.h"

namespace tf2onnx {

// What takes the place of the two files.
struct Memory {
  std::string_view source;
  std::string model;
  NamedTensors first_state;
};

// One conversion, from any format to any that it can reach. The fields are those of ConvertOptions.
struct Job {
  Source source;
  // Null: the one that FormatOf() finds.
  const InputFormat* format = nullptr;
  InterfaceRequest ports;
  TranslationSettings settings;
  std::optional<int> opset;
  std::string output;
  std::string output_frozen_graph;
  std::string dump_ir;
  bool external_data = false;
  bool large_model = false;
  bool dry_run = false;
  bool continue_on_error = false;
  bool checks_gpu = false;
  // Whether a report is written, and its field for the output's path.
  bool has_report = false;
  std::string Report::* reported_output = &Report::onnx;
  // For --quantize. Once the model is known to translate, this gives what is written instead.
  std::function<Translation(const SourceModel&, const Interface&)> retranslate;
  // For --verify. It is given the path that the model was written to.
  std::function<Verification(const std::string&)> verify;
  Memory* memory = nullptr;
};

// Loads, prepares, lowers, optimizes, legalizes and writes.
Conversion RunJob(const Job& job, CommandRun& run);

}  // namespace tf2onnx
