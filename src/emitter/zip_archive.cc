#include "emitter/zip_archive.h"

#include <miniz.h>

#include <ctime>
#include <exception>

#include "base/checked_math.h"

namespace tf2onnx {
namespace {

class ZipWriter {
 public:
  explicit ZipWriter(AtomicFile& file) : file_(file) {
    archive_.m_pWrite = Write;
    archive_.m_pIO_opaque = this;
    Check(mz_zip_writer_init_v2(&archive_, 0, MZ_ZIP_FLAG_WRITE_ZIP64));
  }
  ZipWriter(const ZipWriter&) = delete;
  ZipWriter& operator=(const ZipWriter&) = delete;
  ~ZipWriter() { mz_zip_writer_end(&archive_); }

  void Add(const std::string& name, std::string_view bytes) {
    // Zip stores local time, so a fixed local time gives the same bytes everywhere.
    std::tm noon_in_1980 = {.tm_hour = 12, .tm_mday = 1, .tm_year = 80, .tm_isdst = -1};
    std::time_t time = std::mktime(&noon_in_1980);
    Check(mz_zip_writer_add_mem_ex_v2(&archive_, name.c_str(), bytes.data(), bytes.size(), nullptr,
                                      0, MZ_NO_COMPRESSION, 0, 0, &time, nullptr, 0, nullptr, 0));
  }

  void Finish() { Check(mz_zip_writer_finalize_archive(&archive_)); }

 private:
  // An exception may not pass through the C library.
  static size_t Write(void* opaque, mz_uint64 /*offset*/, const void* bytes, size_t size) {
    auto& writer = *static_cast<ZipWriter*>(opaque);
    try {
      writer.file_.Write({static_cast<const char*>(bytes), size});
      return size;
    } catch (...) {
      writer.failure_ = std::current_exception();
      return 0;
    }
  }

  void Check(mz_bool succeeded) const {
    if (failure_) std::rethrow_exception(failure_);
    if (succeeded != 0) return;
    Fail(ErrorKind::kCannotWrite,
         "can't write the zip archive: ", mz_zip_get_error_string(archive_.m_last_error),
         "; use --external-data instead");
  }

  AtomicFile& file_;
  mz_zip_archive archive_{};
  std::exception_ptr failure_;
};

}  // namespace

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
