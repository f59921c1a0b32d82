// A stack on which one emulated thread can stop, and later go on.
#pragma once

#include <opgen/emulate/detail/sanitizers.h>
#include <ucontext.h>
#include <unistd.h>

namespace opgen::emulate {

#ifdef __SANITIZE_THREAD__
// TSan's threads take a millisecond to make, and it allows few. All libraries share these.
struct Identities {
  void* made[2048];

  OPGEN_UNWATCHED void* operator[](int i) {
    return made[i] ? made[i] : made[i] = __tsan_create_fiber(0);
  }
};
__attribute__((visibility("default"))) inline Identities identities;
#endif

// Only the first entry goes through `ucontext`: its switch costs a system call, and ASan
// forgets a stack's red zones at each one.
class Fiber {
 public:
  static constexpr size_t stack_bytes = 1 << 20;

  // Stands for the calling host thread, until `create` gives it a stack of its own.
  Fiber() { OPGEN_IF_TSAN(identity_ = __tsan_get_current_fiber()); }
  Fiber(const Fiber&) = delete;

  // `entry` calls `arrive` first, and never returns.
  OPGEN_UNWATCHED void create(char* stack, void (*entry)()) {
    mprotect(stack, getpagesize(), PROT_NONE);
    stack_ = stack;
    // Staggered, or the tops of all stacks would share a few lines of the cache.
    size_ = stack_bytes - reinterpret_cast<size_t>(stack) / stack_bytes % 32 * 64;
    entry_ = entry;
  }

#ifdef __SANITIZE_THREAD__
  OPGEN_UNWATCHED void identify(int number, const char* name) {
    identity_ = identities[number];
    __tsan_set_fiber_name(identity_, name);
  }

  // Releases on behalf of a fiber that is not running.
  OPGEN_UNWATCHED void release_for(Fiber& other, Ordering& ordering) {
    __tsan_switch_to_fiber(other.identity_, __tsan_switch_to_fiber_no_sync);
    ordering.release();
    __tsan_switch_to_fiber(identity_, __tsan_switch_to_fiber_no_sync);
  }
#endif

  // Leaves this fiber for `next`, and returns when `next` switches back.
  OPGEN_UNWATCHED __attribute__((noipa)) void switch_to(Fiber& next) {
    if (__builtin_setjmp(registers_) == 0) {
      started_ = true;
      OPGEN_IF_ASAN(__sanitizer_start_switch_fiber(&fake_stack_, next.stack_, next.size_));
      OPGEN_IF_TSAN(__tsan_switch_to_fiber(next.identity_, __tsan_switch_to_fiber_no_sync));
      next.started_ ? next.resume() : next.start();
    }
    arrive(next);
  }

  OPGEN_UNWATCHED void arrive([[maybe_unused]] Fiber& from) {
    OPGEN_IF_ASAN(__sanitizer_finish_switch_fiber(fake_stack_, &from.stack_, &from.size_));
  }

 private:
  OPGEN_UNWATCHED __attribute__((noipa)) void resume() { __builtin_longjmp(registers_, 1); }

  OPGEN_UNWATCHED __attribute__((noipa)) void start() {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {const_cast<void*>(stack_), 0, size_};
    context.uc_link = nullptr;
    makecontext(&context, entry_, 0);
    setcontext(&context);
  }

  void* registers_[5] = {};
  const void* stack_ = nullptr;
  size_t size_ = 0;
  void (*entry_)() = nullptr;
  bool started_ = false;
  OPGEN_IF_ASAN(void* fake_stack_ = nullptr;)
  OPGEN_IF_TSAN(void* identity_ = nullptr;)
};

}  // namespace opgen::emulate
