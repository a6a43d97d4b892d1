#pragma once

#include <string_view>

#include "base/mapped_file.h"

namespace tf2onnx {

// The last bytes of a checkpoint's table.
inline constexpr std::string_view kTableMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";

// The key of the metadata that an ONNX model gets from a TFLite file that `export` wrote.
inline constexpr const char* kFromExportKey = "source_producer";

enum class FileFormat {
  kGraphDef,
  kMetaGraph,
  kSavedModel,
  // The text file called "checkpoint" that names a training folder's newest one.
  kCheckpointState,
  // A .index file, or a whole checkpoint of the V1 format.
  kCheckpointTable,
};

// Tells the format from the content. For a file that is no TensorFlow model it fails, saying what
// the file is and what to do with it.
FileFormat DetectFormat(const MappedFile& file);

// Whether the bytes begin as a binary GraphDef does.
bool StartsWithNode(std::string_view graph);

bool LooksLikeOnnx(std::string_view bytes);
bool LooksLikeTflite(std::string_view bytes);

// Whether a protobuf file is in the text format.
bool IsText(std::string_view bytes);
bool StartsAsJsonObject(std::string_view bytes);

}  // namespace tf2onnx
