#pragma once

#include <miniz.h>

#include <exception>
#include <string>
#include <string_view>

#include "base/atomic_file.h"

namespace tf2onnx {

// An archive without compression, whose bytes depend on nothing but its members.
class ZipWriter {
 public:
  explicit ZipWriter(AtomicFile& file);
  ZipWriter(const ZipWriter&) = delete;
  ZipWriter& operator=(const ZipWriter&) = delete;
  ~ZipWriter();

  void Add(const std::string& name, std::string_view bytes, std::string_view comment = {});
  void Finish();

 private:
  static size_t Write(void* opaque, mz_uint64 offset, const void* bytes, size_t size);
  void Check(mz_bool succeeded) const;

  AtomicFile& file_;
  mz_zip_archive archive_{};
  std::exception_ptr failure_;
};

}  // namespace tf2onnx
