// A conversion is mostly small allocations, and with mimalloc it takes little more than half the
// time. Only the command does this: the library leaves the choice to the program that links it.
#include <mimalloc.h>

#include <cstdlib>
#include <new>

namespace {

// mimalloc keeps a page for each size on each thread, which for buffers of weights is a third of
// the peak memory.
constexpr std::size_t kLargestPooled = 8192;

// The default of 1 GiB would leave too little of a limited address space to map the model's files.
bool ReserveInSmallSteps() {
  constexpr int kKibibytes = 32 * 1024;
  mi_option_set(mi_option_arena_reserve, kKibibytes);
  return true;
}

}  // namespace

// mimalloc's own operators abort when memory runs out. The array and nothrow forms call these.
void* operator new(std::size_t size) {
  // Libraries allocate before any initializer of ours has run.
  [[maybe_unused]] static const bool is_configured = ReserveInSmallSteps();
  if (void* memory = size <= kLargestPooled ? mi_malloc(size) : std::malloc(size)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
  if (mi_is_in_heap_region(memory)) {
    mi_free(memory);
  } else {
    std::free(memory);
  }
}

void operator delete(void* memory, std::size_t size) noexcept {
  if (size <= kLargestPooled) {
    mi_free(memory);
  } else {
    std::free(memory);
  }
}
