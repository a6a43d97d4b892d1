#include "emitter/zip_writer.h"

#include <ctime>

#include "base/error.h"

namespace tf2onnx {

ZipWriter::ZipWriter(AtomicFile& file) : file_(file) {
  archive_.m_pWrite = Write;
  archive_.m_pIO_opaque = this;
  Check(mz_zip_writer_init_v2(&archive_, 0, MZ_ZIP_FLAG_WRITE_ZIP64));
}

ZipWriter::~ZipWriter() { mz_zip_writer_end(&archive_); }

void ZipWriter::Add(const std::string& name, std::string_view bytes, std::string_view comment) {
  // Zip stores local time, so a fixed local time gives the same bytes everywhere.
  std::tm noon_in_1980 = {.tm_hour = 12, .tm_mday = 1, .tm_year = 80, .tm_isdst = -1};
  std::time_t time = std::mktime(&noon_in_1980);
  Check(mz_zip_writer_add_mem_ex_v2(&archive_, name.c_str(), bytes.data(), bytes.size(),
                                    comment.data(), comment.size(), MZ_NO_COMPRESSION, 0, 0, &time,
                                    nullptr, 0, nullptr, 0));
}

void ZipWriter::Finish() { Check(mz_zip_writer_finalize_archive(&archive_)); }

// An exception may not pass through the C library.
size_t ZipWriter::Write(void* opaque, mz_uint64 /*offset*/, const void* bytes, size_t size) {
  auto& writer = *static_cast<ZipWriter*>(opaque);
  try {
    writer.file_.Write({static_cast<const char*>(bytes), size});
    return size;
  } catch (...) {
    writer.failure_ = std::current_exception();
    return 0;
  }
}

void ZipWriter::Check(mz_bool succeeded) const {
  if (failure_) std::rethrow_exception(failure_);
  if (succeeded != 0) return;
  Fail(ErrorKind::kCannotWrite,
       "can't write the zip archive: ", mz_zip_get_error_string(archive_.m_last_error));
}

}  // namespace tf2onnx
