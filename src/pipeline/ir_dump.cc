#include "pipeline/ir_dump.h"

#include "absl/strings/str_cat.h"
#include "base/atomic_file.h"
#include "base/file_system.h"
#include "pipeline/replacing.h"

namespace tf2onnx {

void DumpStages(const Stages& stages, const std::string& folder, FileUses& files) {
  MakeFolder(folder);
  int number = 0;
  for (const auto& [stage, text] : stages) {
    const std::string path =
        JoinPath(folder, absl::StrCat(absl::Dec(number++, absl::kZeroPad2), "-", stage, ".ir"));
    files.Writes("--dump-ir", path);
    files.FailOnClash();
    RequireOurs(path, Content::kIrText, "--dump-ir");
    AtomicFile file(path);
    file.Write(text);
    file.Commit();
  }
}

}  // namespace tf2onnx
