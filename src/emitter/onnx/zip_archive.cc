#include "emitter/onnx/zip_archive.h"

#include "base/checked_math.h"
#include "emitter/zip_writer.h"

namespace tf2onnx {

void WriteZipArchive(Skeleton& skeleton, AtomicFile& file, const Log& log) {
  const auto member = [](size_t index) { return absl::StrCat("weight-", index, ".data"); };
  int64_t total = 0;
  for (size_t i = 0; i < skeleton.weights.size(); ++i) {
    const auto& [header, tensor] = skeleton.weights[i];
    SetExternal(*skeleton.model.mutable_graph()->add_initializer() = header,
                {{"location", member(i)}});
    total = CheckedAdd(total, tensor.byte_size());
  }
  ZipWriter zip(file);
  zip.Add("__MODEL_PROTO.onnx", skeleton.model.SerializeAsString());
  int64_t done = 0;
  for (size_t i = 0; i < skeleton.weights.size(); ++i) {
    const Tensor& tensor = skeleton.weights[i].tensor;
    zip.Add(member(i), tensor.Read().view());
    log.Progress("writing", done += tensor.byte_size(), total);
  }
  zip.Finish();
}

}  // namespace tf2onnx
