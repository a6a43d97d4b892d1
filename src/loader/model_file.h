#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/mapped_file.h"

// Opening the files of a model, and saying what is wrong with one.
namespace tf2onnx {

// Whether the bytes begin as zip, tar or a compressed file does.
bool IsArchive(std::string_view bytes);

// Whether anything has that name, even a broken link.
bool IsPresent(const std::string& path);

// For a file that the user did not name, which can't be a pipe.
std::shared_ptr<const MappedFile> OpenModelFile(const std::string& path);

// For a file that the user named, which may be a pipe.
std::shared_ptr<const MappedFile> OpenNamedFile(const std::string& path);

// Whether a file that the model names may be read. Such a file has no checksum, so a link could
// copy any of the user's files into the output. Links are allowed only to where `main_file` really
// is, as in a download cache.
bool BelongsToModel(const std::string& path, const std::string& folder,
                    const std::string& main_file);

// Fails for what a failed download leaves in place of any file: nothing, a Git LFS pointer, a web
// page or an archive.
void RefuseStandIn(const MappedFile& file);

// Names a stand-in for what it is, and gives `why` for any other file.
[[noreturn]] void FailDamaged(const MappedFile& file, std::string_view why);

// Runs `step`, and takes invalid input in it for damage to `file`.
template <typename Step>
auto BlamingFile(const MappedFile& file, const Step& step) {
  try {
    return step();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalidInput) throw;
    FailDamaged(file, error.what());
  }
}

}  // namespace tf2onnx
