#pragma once

#include <memory>
#include <string>
#include <vector>

#include "loader/tensorflow/checkpoint.h"

// Finds a checkpoint's files from whichever one the user names.
namespace tf2onnx {

// Whether the path is a checkpoint's prefix, or is named like one of its value files.
bool NamesCheckpoint(const std::string& path);

// Removes a slash after a file's name, and follows a symbolic link if the model's other files are
// only beside its target. Otherwise the path stays as the user typed it.
std::string PathToRead(std::string path);

// `given` is the prefix, any file of the checkpoint, the state file or the training folder.
std::string FindCheckpointPrefix(const std::string& given);

// The checkpoint's index and data files, as far as they exist.
std::vector<std::string> CheckpointFiles(const std::string& prefix);

// Fails if it has no such files.
std::unique_ptr<Checkpoint> OpenCheckpoint(const std::string& prefix);

}  // namespace tf2onnx
