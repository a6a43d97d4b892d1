#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <functional>
#include <new>

#include "absl/cleanup/cleanup.h"
#include "base/error.h"
#include "base/pipe.h"

namespace tf2onnx {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

[[noreturn]] void FailToRead(const std::string& path) {
  FailInvalid("can't read ", path, ": ", std::strerror(errno));
}

}  // namespace

std::shared_ptr<const MappedFile> MappedFile::Open(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer for ever.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) FailToRead(path);
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  const auto watched = std::make_shared<InputWatch::File>(path, descriptor);
  struct stat status{};
  if (fstat(descriptor, &status) != 0) FailToRead(path);

  std::shared_ptr<MappedFile> file(new MappedFile(path));
  if (S_ISFIFO(status.st_mode)) {
    file->piped_ = ReadPipe(descriptor, path);
    file->bytes_ = file->piped_;
  } else if (!S_ISREG(status.st_mode)) {
    FailInvalid(path, S_ISDIR(status.st_mode) ? " is a folder" : " is a device", ", not a file");
  } else if (status.st_size > 0) {
    void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (start == MAP_FAILED && errno == ENOMEM) throw std::bad_alloc();
    if (start == MAP_FAILED) FailToRead(path);
    file->bytes_ = {static_cast<const char*>(start), static_cast<size_t>(status.st_size)};
    file->watched_ = watched;
    file->guard_.emplace(file->bytes_, watched->faulted);
    InputWatch::Add(watched);
  }
  return file;
}

std::shared_ptr<const MappedFile> MappedFile::Borrow(std::string name, std::string_view bytes) {
  std::shared_ptr<MappedFile> file(new MappedFile(std::move(name)));
  file->bytes_ = bytes;
  return file;
}

MappedFile::~MappedFile() {
  if (!guard_) return;
  guard_.reset();
  munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

bool MappedFile::Contains(std::string_view part) const {
  const std::less_equal<> not_after;
  return not_after(bytes_.begin(), part.begin()) && not_after(part.end(), bytes_.end());
}

void MappedFile::ReadInPieces(std::string_view part,
                              const std::function<void(std::string_view)>& take) const {
  for (size_t done = 0; done < part.size(); done += kHugePage) {
    take(part.substr(done, kHugePage));
    Release(part.substr(done, kHugePage));
  }
}

void MappedFile::Release(std::string_view part) const {
  if (!guard_ || !Contains(part)) return;
  // A fault maps the pages around it too, up to a huge page.
  const size_t offset = part.data() - bytes_.data();
  const size_t first = offset / kHugePage * kHugePage;
  const size_t end = std::min(((offset + part.size()) / kHugePage + 1) * kHugePage, bytes_.size());
  madvise(const_cast<char*>(bytes_.data()) + first, end - first, MADV_DONTNEED);
}

}  // namespace tf2onnx
