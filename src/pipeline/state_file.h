#pragma once

#include <optional>
#include <string>

#include "base/log.h"
#include "emitter/npz_file.h"
#include "ir/interface.h"
#include "pipeline/file_uses.h"

namespace tf2onnx {

// What the first run is fed, by `input_names`, which are those of all inputs. Variables without a
// value are left out.
NamedTensors FirstState(const Interface& interface, const std::vector<std::string>& input_names,
                        const Log& log);

// OUTPUT.state.npz, which appears at Commit(). Without values, that of an earlier model goes then.
class StateFile {
 public:
  StateFile(const NamedTensors& values, const std::string& output, FileUses& files, const Log& log);

  // Returns the path; empty if there is no file.
  std::string Commit();

 private:
  std::string path_;
  std::optional<AtomicFile> file_;
  const Log& log_;
};

}  // namespace tf2onnx
