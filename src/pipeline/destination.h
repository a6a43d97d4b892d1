#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/file_system.h"
#include "base/process.h"
#include "pipeline/replacing.h"
#include "tf2onnx/verify.h"

namespace tf2onnx {

// Where a model is really written, given --dry-run and --verify.
class Destination {
 public:
  Destination(bool dry_run, bool verifies) : dry_run_(dry_run), verifies_(verifies) {}

  void Choose(const std::string& output, const std::string& scratch_name) {
    output_ = output;
    if (!dry_run_) {
      written_ = output;
    } else if (verifies_) {
      written_ = scratch_.emplace().PathOf(scratch_name);
    }
    if (verifies_ && IsStream(written_))
      FailUsage("--verify reads the model again, so --output must be a file; or add --dry-run");
  }

  // Fails where the model would replace a file that it must not. A dry run replaces nothing.
  void RequireReplaceable(Content content, bool is_default_name) const {
    if (dry_run_) return;
    is_default_name ? RequireOurs(output_, content) : RequireSameKind(output_, content, "--output");
  }

  // What the user asked for.
  const std::string& output() const { return output_; }
  // In a dry run it is empty, or a temporary copy to verify.
  const std::string& written() const { return written_; }

  // A failure says that the model is there all the same.
  Verification Verified(const std::function<Verification()>& verify) const {
    try {
      return verify();
    } catch (const Error& error) {
      if (dry_run_) throw;
      Fail(error.kind(), output_, " is written, but can't be verified.\n", error.what());
    }
  }

 private:
  bool dry_run_;
  bool verifies_;
  std::string output_;
  std::string written_;
  std::optional<ScratchFolder> scratch_;
};

}  // namespace tf2onnx
