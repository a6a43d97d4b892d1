#include "verify/unzip.h"

#include <miniz.h>

#include <memory>

#include "absl/cleanup/cleanup.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/file_system.h"
#include "base/signal_shield.h"

namespace tf2onnx {

void Unzip(const std::string& archive, const std::string& folder) {
  // With this, Ctrl-C removes the scratch folder that is being filled.
  const SignalShield shield;
  mz_zip_archive zip{};
  const absl::Cleanup closer = [&zip] { mz_zip_reader_end(&zip); };
  const auto check = [&](bool succeeded) {
    if (succeeded) return;
    FailInvalid("can't unpack ", archive, ": ", mz_zip_get_error_string(zip.m_last_error),
                "; unpack it yourself, and give the .onnx file in it");
  };
  check(mz_zip_reader_init_file(&zip, archive.c_str(), 0) != 0);
  std::string piece(1 << 20, '\0');
  for (mz_uint i = 0; i < mz_zip_reader_get_num_files(&zip); ++i) {
    mz_zip_archive_file_stat member{};
    check(mz_zip_reader_file_stat(&zip, i, &member) != 0);
    if (member.m_is_directory != 0) continue;
    const std::string path = JoinPath(folder, member.m_filename);
    if (!IsInside(folder, path)) {
      FailInvalid("can't unpack ", archive, ": the name ", std::string(member.m_filename),
                  " leads out of the archive");
    }
    MakeFolder(ParentPath(path));
    AtomicFile file(path);
    std::unique_ptr<mz_zip_reader_extract_iter_state, decltype(&mz_zip_reader_extract_iter_free)>
        reader(mz_zip_reader_extract_iter_new(&zip, i, 0), mz_zip_reader_extract_iter_free);
    check(reader != nullptr);
    while (const size_t count =
               mz_zip_reader_extract_iter_read(reader.get(), piece.data(), piece.size())) {
      file.Write({piece.data(), count});
    }
    // This compares the size and the checksum.
    check(mz_zip_reader_extract_iter_free(reader.release()) != 0);
    file.Commit();
  }
}

}  // namespace tf2onnx
