#pragma once

#include <memory>
#include <string>
#include <vector>

#include "loader/tensorflow/checkpoint.h"

// Finding the files of a checkpoint from whichever of them the user names.
namespace tf2onnx {

// Whether the path is a checkpoint's prefix, or is named like one of its value files.
bool NamesCheckpoint(const std::string& path);

// The path as the user typed it, but without a slash after a file's name, and with a symbolic link
// followed if the model's other files lie only beside its target.
std::string PathToRead(std::string path);

// From the prefix, any file of the checkpoint, the state file or the training folder.
std::string FindCheckpointPrefix(const std::string& given);

// The files that exist of those that hold the values.
std::vector<std::string> CheckpointFiles(const std::string& prefix);

// Fails if there are none.
std::unique_ptr<Checkpoint> OpenCheckpoint(const std::string& prefix);

}  // namespace tf2onnx
