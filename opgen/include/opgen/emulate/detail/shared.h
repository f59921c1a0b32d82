// Shared memory. Blocks run one after another, so each variable exists once.
#pragma once

#include <opgen/emulate/detail/sanitizers.h>
#include <string.h>

namespace opgen::emulate {

// An H100's limits for one block: by default, and for a kernel that opts in.
constexpr size_t default_shared_bytes = 48 << 10, largest_shared_bytes = 227 << 10;

// The memory of one `__shared__` declaration, between wide red zones.
class SharedRegion {
 public:
  OPGEN_UNWATCHED SharedRegion(size_t capacity, size_t bytes)
      : data(map_pages(capacity + 2 * red_zone) + red_zone), capacity_(capacity), next_(all_) {
    all_ = this;
    resize(bytes);
    refresh();
  }

  OPGEN_UNWATCHED void resize(size_t bytes) {
    bytes_ = bytes;
    OPGEN_IF_ASAN(__asan_poison_memory_region(data - red_zone, capacity_ + 2 * red_zone));
    OPGEN_IF_ASAN(__asan_unpoison_memory_region(data, bytes));
  }

  OPGEN_UNWATCHED static void refresh_all() {
    for (SharedRegion* region = all_; region; region = region->next_) region->refresh();
  }

  char* const data;

 private:
  static constexpr size_t red_zone = 256 << 10;

  // A block must not depend on what the last one left. It finds NaN, or -1.
  OPGEN_UNWATCHED void refresh() {
    OPGEN_IF_TSAN(AnnotateIgnoreWritesBegin(__FILE__, __LINE__));
    OPGEN_IF_TSAN(if (bytes_) map_pages(bytes_, data));
    memset(data, 0xFF, bytes_);
    OPGEN_IF_TSAN(AnnotateIgnoreWritesEnd(__FILE__, __LINE__));
  }

  static inline SharedRegion* all_ = nullptr;
  size_t capacity_, bytes_ = 0;
  SharedRegion* next_;
};

inline SharedRegion dynamic_region(largest_shared_bytes, 0);

// A `__shared__` declaration becomes the members of a struct of its own.
template <class Variables>
Variables& static_shared() {
  static SharedRegion region(sizeof(Variables), sizeof(Variables));
  return *reinterpret_cast<Variables*>(region.data);
}

// `Array` is that of an `extern __shared__` declaration, with no bound.
template <class Array>
Array& dynamic_shared() {
  return *reinterpret_cast<Array*>(dynamic_region.data);
}

}  // namespace opgen::emulate
