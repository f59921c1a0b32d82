// What the emulator tells the sanitizers. Each call is nothing without its sanitizer.
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define OPGEN_IF_ASAN(...) __VA_ARGS__
#else
#define OPGEN_IF_ASAN(...)
#endif

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define OPGEN_IF_TSAN(...) __VA_ARGS__
extern "C" void AnnotateIgnoreWritesBegin(const char* file, int line);
extern "C" void AnnotateIgnoreWritesEnd(const char* file, int line);
#else
#define OPGEN_IF_TSAN(...)
#endif

// For the emulator's own state, which every emulated thread touches with no ordering.
#define OPGEN_UNWATCHED __attribute__((no_sanitize("address", "thread", "undefined")))

namespace opgen::emulate {

// What one thread did before `release` precedes what another does after `acquire`. Threads
// take turns on one core, yet TSan knows of no order between them but this.
struct Ordering {
  OPGEN_UNWATCHED void release() { OPGEN_IF_TSAN(__tsan_release(this)); }
  OPGEN_UNWATCHED void acquire() { OPGEN_IF_TSAN(__tsan_acquire(this)); }
};

// Ends the process, as a sanitizer does: a kernel has no way to return an error.
[[noreturn]] __attribute__((format(printf, 1, 2))) inline void halt(const char* format, ...) {
  va_list values;
  va_start(values, format);
  fputs("ERROR: CUDA emulator: ", stderr);
  vfprintf(stderr, format, values);
  fputs("\n", stderr);
  va_end(values);
  abort();
}

// Fresh pages, of which TSan has no history. They replace those at `address`, if given.
inline char* map_pages(size_t bytes, void* address = nullptr) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
  void* pages = mmap(address, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (pages == MAP_FAILED) halt("could not map %zu bytes", bytes);
  return static_cast<char*>(pages);
}

}  // namespace opgen::emulate
