#include "base/mapped_file.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <functional>
#include <limits>
#include <new>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "base/error.h"
#include "base/os/os.h"

namespace tf2onnx {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMostLingeringPages = 3;

[[noreturn]] void FailToRead(const std::string& path) {
  FailInvalid("can't read ", path, ": ", std::strerror(errno));
}

std::string ReadPipe(int descriptor, const std::string& path) {
  constexpr int kMillisecondsForWriter = 2000;
  std::string content;
  std::array<char, 1 << 16> chunk{};
  for (;;) {
    const bool is_silent = !os::WaitToRead(descriptor, kMillisecondsForWriter);
    // With a slow writer, reading fails with EAGAIN. It gives 0 only if there is no writer.
    const int64_t count = os::Read(descriptor, chunk);
    if (count == 0 && is_silent && content.empty()) {
      FailInvalid(path,
                  " is a pipe that nothing writes to; start its writer first, or give a file");
    }
    if (count == 0) return content;
    if (count > 0) {
      if (content.size() + count > std::numeric_limits<int>::max()) {
        FailInvalid("the pipe ", path, " gives more than 2 GiB, which no graph can be");
      }
      content.append(chunk.data(), count);
    } else if (errno != EINTR && errno != EAGAIN) {
      FailToRead(path);
    }
  }
}

}  // namespace

std::shared_ptr<const MappedFile> MappedFile::Open(const std::string& path) {
  using std::filesystem::file_type;
  const int descriptor = os::Open(path, os::Access::kRead);
  if (descriptor < 0) FailToRead(path);
  const absl::Cleanup closer = [descriptor] { os::Close(descriptor); };
  const std::optional<os::FileStatus> status = os::StatusOf(descriptor);
  if (!status) FailToRead(path);

  std::shared_ptr<MappedFile> file(new MappedFile(path));
  if (status->type == file_type::fifo) {
    file->owned_ = ReadPipe(descriptor, path);
    file->bytes_ = file->owned_;
  } else if (status->type != file_type::regular) {
    FailInvalid(path, status->type == file_type::directory ? " is a folder" : " is a device",
                ", not a file");
  } else if (status->size > 0) {
    const auto watched = std::make_shared<InputWatch::File>();
    watched->path = path;
    watched->status = *status;
    const auto mapping = os::Map(descriptor, status->size, watched->faulted);
    if (!mapping && errno == ENOMEM) throw std::bad_alloc();
    if (!mapping) FailToRead(path);
    file->bytes_ = *mapping;
    file->watched_ = watched;
    InputWatch::Add(watched);
  }
  return file;
}

std::shared_ptr<const MappedFile> MappedFile::Borrow(std::string name, std::string_view bytes) {
  std::shared_ptr<MappedFile> file(new MappedFile(std::move(name)));
  file->bytes_ = bytes;
  return file;
}

std::shared_ptr<const MappedFile> MappedFile::Own(std::string name, std::string bytes) {
  std::shared_ptr<MappedFile> file(new MappedFile(std::move(name)));
  file->owned_ = std::move(bytes);
  file->bytes_ = file->owned_;
  return file;
}

MappedFile::~MappedFile() {
  if (watched_) os::Unmap(bytes_);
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
  if (!watched_ || !Contains(part)) return;
  // Reading one page also loads those around it, up to a huge page, so these are dropped too.
  const size_t offset = part.data() - bytes_.data();
  const size_t first = offset / kHugePage * kHugePage;
  const size_t end = std::min(((offset + part.size()) / kHugePage + 1) * kHugePage, bytes_.size());
  if (end - first > kHugePage) return os::DropPages(bytes_.substr(first, end - first));
  // Small parts are often read one after another, so their page stays until a few others have come.
  const std::scoped_lock lock(lingering_mutex_);
  if (std::ranges::count(lingering_, first) > 0) return;
  lingering_.push_back(first);
  if (lingering_.size() <= kMostLingeringPages) return;
  os::DropPages(bytes_.substr(lingering_.front(), kHugePage));
  lingering_.erase(lingering_.begin());
}

}  // namespace tf2onnx
