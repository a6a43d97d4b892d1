#pragma once

#include "loader/loader.h"
#include "pipeline/report.h"
#include "pipeline/translation.h"
#include "tf2onnx/export.h"

// `export --quantize`. It is here, and not in the pipeline, as it runs the model in Python.
namespace tf2onnx {

// Fails on a wrong use of --quantize and the flags that go with it. The format must be chosen.
void CheckQuantizeOptions(const ExportOptions& options);

// For a model that translates in floats. Says what was done, and at what error, in the report.
Translation TranslateQuantized(const ExportOptions& options, const SourceModel& model,
                               const Interface& interface, const TranslationSettings& settings,
                               CommandRun& run);

}  // namespace tf2onnx
