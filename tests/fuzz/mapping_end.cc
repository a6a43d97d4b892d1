// ASan knows nothing of where a mapped file ends, so a read past it would find zeros in the rest of
// the page. The linker sends our calls of mmap here.
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" decltype(mmap) __real_mmap;

extern "C" void* __wrap_mmap(void* wanted, size_t size, int access, int flags, int file,
                             off_t offset) {
  void* start = __real_mmap(wanted, size, access, flags, file, offset);
  if (start != MAP_FAILED && file >= 0) {
    ASAN_POISON_MEMORY_REGION(static_cast<char*>(start) + size, -size % getpagesize());
  }
  return start;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
