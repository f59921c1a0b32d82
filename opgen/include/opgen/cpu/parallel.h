// The thread pool of every CPU kernel.
//
// Each thread is dealt a run of consecutive tasks, so a repeated call finds its data in
// the same core's cache, and takes from the others once its own are done. A caller waits
// for tasks and never for threads: one that is slow to wake costs nothing.
#pragma once

#include <opgen/base.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

namespace opgen::cpu {

constexpr size_t scratch_bytes = 4 << 20;

namespace pool {

constexpr int max_threads = 1024;
// Long enough to bridge the gap between two calls from Python.
constexpr int64_t spin_nanoseconds = 100'000;
// Libraries share a pool only if they agree on this. It changes with `Pool`, `Seat` or
// `scratch_bytes`.
constexpr int layout_version = 3;

inline void* own_scratch() {
  thread_local struct Memory {
    void* address = nullptr;
    ~Memory() { free(address); }
  } memory;
  // Huge pages are contiguous to the L2 cache too, so what should fit there does.
  constexpr size_t huge_page = 2 << 20;
  if (!memory.address && posix_memalign(&memory.address, huge_page, scratch_bytes) == 0) {
#ifdef MADV_HUGEPAGE
    madvise(memory.address, scratch_bytes, MADV_HUGEPAGE);
#endif
  }
  return memory.address;
}

struct Pool;

// One thread's share of the current job. Seat 0 is the caller's.
struct alignas(128) Seat {
  int64_t unclaimed = 0;
  int64_t end = 0;
  bool asleep = false;
  Pool* pool = nullptr;
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t alarm = PTHREAD_COND_INITIALIZER;
};

struct Pool {
  int version = layout_version;
  int limit = 0;
  bool busy = false;
  int started = 0;
  Seat* seats = nullptr;
  void* (*scratch)() = own_scratch;
  // The current job. It stays put while any claimed task is unfinished.
  alignas(128) void (*run)(const void*, int64_t) = nullptr;
  const void* context = nullptr;
  int dealt = 0;
  int caller_core = -1;
  int64_t unfinished = 0;
};

inline Pool own;
inline Pool* current = &own;
// A forked child has none of its parent's threads.
inline const int fork_handler = pthread_atfork(nullptr, nullptr, [] { own = Pool{}; });

template <class T>
OPGEN_INLINE T read(const T& shared) {
  return __atomic_load_n(&shared, __ATOMIC_SEQ_CST);
}

template <class T>
OPGEN_INLINE void write(T& shared, T value) {
  __atomic_store_n(&shared, value, __ATOMIC_SEQ_CST);
}

__attribute__((cold)) inline long usable_cores() {
  long cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
  // A container sees all of its host's cores, and is throttled past its quota.
  if (FILE* file = fopen("/sys/fs/cgroup/cpu.max", "re")) {
    long quota, period;
    if (fscanf(file, "%ld %ld", &quota, &period) == 2 && quota < cores * period) {
      cores = (quota + period - 1) / period;
    }
    fclose(file);
  }
#endif
  return cores;
}

__attribute__((cold)) inline int configured_limit() {
  auto setting = [](const char* name) {
    const char* text = getenv(name);
    return text ? strtol(text, nullptr, 10) : 0;
  };
  long limit = setting("OPGEN_NUM_THREADS");
  if (limit < 1) limit = setting("OMP_NUM_THREADS");
  if (limit < 1) limit = usable_cores();
  return limit < 1 ? 1 : limit > max_threads ? max_threads : int(limit);
}

inline int64_t nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// Spins, then sleeps, until `counter` is zero or, with `zero` false, until it is not.
__attribute__((noinline)) inline void await(Seat& seat, const int64_t& counter, bool zero) {
  auto ready = [&] { return (read(counter) == 0) == zero; };
  for (int64_t start = nanoseconds(); nanoseconds() - start < spin_nanoseconds;) {
    for (int turn = 0; turn < 256; ++turn) {
      if (ready()) return;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
    // The thread that is awaited may be queued on this very core.
    sched_yield();
  }
  pthread_mutex_lock(&seat.mutex);
  write(seat.asleep, true);
  while (!ready()) pthread_cond_wait(&seat.alarm, &seat.mutex);
  write(seat.asleep, false);
  pthread_mutex_unlock(&seat.mutex);
}

inline void wake(Seat& seat) {
  if (!read(seat.asleep)) return;
  pthread_mutex_lock(&seat.mutex);
  pthread_mutex_unlock(&seat.mutex);
  pthread_cond_signal(&seat.alarm);
}

// Runs this seat's tasks, then whatever the other seats have left.
__attribute__((noinline)) inline void work(Pool& pool, int home) {
  int64_t finished = 0;
  const int seats = read(pool.dealt);
  for (int step = 0; step < seats; ++step) {
    Seat& seat = pool.seats[(home + step) % seats];
    for (int64_t left = read(seat.unclaimed); left > 0;) {
      if (__atomic_compare_exchange_n(&seat.unclaimed, &left, left - 1, true, __ATOMIC_SEQ_CST,
                                      __ATOMIC_SEQ_CST)) {
        pool.run(pool.context, seat.end - left--);
        ++finished;
      }
    }
  }
  if (finished && __atomic_sub_fetch(&pool.unfinished, finished, __ATOMIC_SEQ_CST) == 0) {
    wake(pool.seats[0]);
  }
}

inline int current_core() {
#ifdef __linux__
  return sched_getcpu();
#else
  return -1;
#endif
}

// Linux often wakes a thread on its waker's core, and may leave the two there for a second,
// at half speed. Barring that core for a moment moves the thread at once.
inline void leave_core([[maybe_unused]] int core, [[maybe_unused]] int threads) {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < threads) return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) {
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
#endif
}

inline void* serve(void* argument) {
  Seat& seat = *static_cast<Seat*>(argument);
  for (Pool& pool = *seat.pool;;) {
    await(seat, seat.unclaimed, false);
    const int core = current_core();
    if (core >= 0 && core == read(pool.caller_core)) leave_core(core, read(pool.dealt));
    work(pool, int(&seat - pool.seats));
  }
}

// Starts threads until there are `wanted`, or the system has no more to give.
__attribute__((cold)) inline void start(Pool& pool, int wanted) {
  if (!pool.seats) {
    pool.seats = new Seat[read(pool.limit)];
    pool.started = 1;
  }
  // Signals are for the program's own threads.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  for (pthread_t thread; pool.started < wanted; ++pool.started) {
    pool.seats[pool.started].pool = &pool;
    if (pthread_create(&thread, nullptr, serve, &pool.seats[pool.started]) != 0) break;
    pthread_detach(thread);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

inline int limit(Pool& pool) {
  if (read(pool.limit) == 0) write(pool.limit, configured_limit());
  return read(pool.limit);
}

__attribute__((noinline)) inline void dispatch(int64_t tasks, void (*run)(const void*, int64_t),
                                               const void* context) {
  Pool& pool = *current;
  int seats = tasks < limit(pool) ? int(tasks) : limit(pool);
  // While the pool is taken, by another caller or an outer loop, its cores are too.
  if (seats < 2 || __atomic_exchange_n(&pool.busy, true, __ATOMIC_ACQUIRE)) {
    for (int64_t task = 0; task < tasks; ++task) run(context, task);
    return;
  }
  if (pool.started < seats) start(pool, seats);
  if (pool.started < seats) seats = pool.started;
  pool.run = run;
  pool.context = context;
  // Handing out the tasks, below, publishes these.
  __atomic_store_n(&pool.dealt, seats, __ATOMIC_RELAXED);
  __atomic_store_n(&pool.caller_core, current_core(), __ATOMIC_RELAXED);
  __atomic_store_n(&pool.unfinished, tasks, __ATOMIC_RELAXED);
  int64_t end = 0;
  for (int index = 0; index < seats; ++index) {
    const int64_t share = tasks / seats + (index < tasks % seats);
    pool.seats[index].end = end += share;
    write(pool.seats[index].unclaimed, share);
    if (index > 0) wake(pool.seats[index]);
  }
  work(pool, 0);
  if (read(pool.unfinished) != 0) await(pool.seats[0], pool.unfinished, true);
  __atomic_store_n(&pool.busy, false, __ATOMIC_RELEASE);
}

}  // namespace pool

// OPGEN_NUM_THREADS, else OMP_NUM_THREADS, else the cores that this process may use.
inline int thread_count() { return pool::limit(*pool::current); }

// This thread's `scratch_bytes` of working memory, which all kernels share, or null if the system
// has none to give.
inline void* scratch() { return pool::current->scratch(); }

// Calls `body(task)` for each task in [0, tasks), in any order, and returns when all are
// done. Any thread may call it, a task too. `body` must not throw.
template <class Body>
void parallel_for(int64_t tasks, const Body& body) {
  auto run = [](const void* context, int64_t task) noexcept {
    (*static_cast<const Body*>(context))(task);
  };
  pool::dispatch(tasks, run, &body);
}

}  // namespace opgen::cpu

// Makes this library use another's pool, so that a process has one, and returns the pool
// that it now uses. Given null, it keeps its own.
extern "C" __attribute__((used, visibility("default"))) inline void* opgen_share_pool(void* other) {
  namespace pool = opgen::cpu::pool;
  if (other && *static_cast<const int*>(other) == pool::layout_version) {
    pool::current = static_cast<pool::Pool*>(other);
  }
  return pool::current;
}
