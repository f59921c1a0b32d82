// Runs a grid on the calling host thread. Each CUDA thread is a fiber that runs until it must
// wait for others, so a run is repeatable, and a deadlock is an error and not a hang.
#pragma once

#include <opgen/emulate/detail/fiber.h>
#include <opgen/emulate/detail/shared.h>
#include <opgen/emulate/detail/vectors.h>
#include <pthread.h>
#include <stdint.h>

inline uint3 threadIdx, blockIdx;
inline dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace opgen::emulate {

// What the lanes of a warp gave to one collective call. Other lanes' values are all ones.
struct Exchange {
  unsigned lanes;
  uint64_t values[warpSize];
};

// How many threads came to a barrier, and how many of them with a true predicate.
struct Tally {
  int threads, votes;
};

// One launch runs at a time, whichever thread or library makes it.
__attribute__((visibility("default"))) inline pthread_mutex_t device_lock =
    PTHREAD_MUTEX_INITIALIZER;

class Scheduler {
 public:
  template <class Body>
  static void run(dim3 grid, dim3 block, size_t shared_bytes, const Body& body) {
    pthread_mutex_lock(&device_lock);
    gridDim = grid;
    blockDim = block;
    dynamic_region.resize(shared_bytes);
    Scheduler([](const void* erased) { (*static_cast<const Body*>(erased))(); }, &body).run_grid();
    pthread_mutex_unlock(&device_lock);
  }

  OPGEN_UNWATCHED static int lane() { return (self().running_ - self().threads_) % warpSize; }

  OPGEN_UNWATCHED static Tally barrier(bool vote) {
    Scheduler& scheduler = self();
    scheduler.running_->offer = vote;
    scheduler.wait(State::at_barrier, scheduler.team_->barrier.now());
    return scheduler.tally_;
  }

  // Waits for the lanes of `mask` that have not exited.
  OPGEN_UNWATCHED static Exchange exchange(unsigned mask, uint64_t value) {
    if (!(mask >> lane() & 1)) halt("lane %d is not in its own mask %#010x", lane(), mask);
    Scheduler& scheduler = self();
    Thread& thread = *scheduler.running_;
    thread.key = mask;
    thread.offer = value;
    scheduler.wait(State::at_exchange, (&thread - lane())[__builtin_ctz(mask)].leads.now());
    return thread.received;
  }

  // The lanes that come to the same `site` once none of the warp can run further.
  OPGEN_UNWATCHED static unsigned converge(unsigned site) {
    Scheduler& scheduler = self();
    scheduler.running_->key = site;
    scheduler.running_->state = State::converging;
    scheduler.running_->fiber.switch_to(scheduler.host_);
    return scheduler.running_->received.lanes;
  }

 private:
  enum class State { ready, at_barrier, at_exchange, converging, exited };

  // A thread may reach the next meeting before another has left the last.
  struct Meetings {
    Ordering orderings[2];
    unsigned count = 0;

    OPGEN_UNWATCHED Ordering& now() { return orderings[count % 2]; }
  };

  struct Thread {
    State state;
    unsigned key;
    uint3 index;
    uint64_t offer;
    Fiber fiber;
    // The exchanges whose mask begins with this lane.
    Meetings leads;
    Exchange received;
  };

  // The threads of one block. Under TSan two teams take the blocks in turn, with no order
  // between them, so that it also sees races between neighbouring blocks.
  struct Team {
    Thread* threads;
    Meetings barrier;
  };
  static constexpr int most_teams = 1 OPGEN_IF_TSAN(+1);

  OPGEN_UNWATCHED Scheduler(void (*call)(const void*), const void* body)
      : call_(call), body_(body), block_size_(blockDim.x * blockDim.y * blockDim.z) {
    team_count_ = gridDim.x > 1 || gridDim.y > 1 || gridDim.z > 1 ? most_teams : 1;
    int count = team_count_ * block_size_;
    stacks_ = map_pages(count * Fiber::stack_bytes);
    all_threads_ = new Thread[count];
    for (int i = 0; i < count; ++i) {
      unsigned rank = i % block_size_, row = rank / blockDim.x;
      uint3& index = all_threads_[i].index;
      index = {rank % blockDim.x, row % blockDim.y, row / blockDim.y};
      all_threads_[i].fiber.create(stacks_ + i * Fiber::stack_bytes, serve);
#ifdef __SANITIZE_THREAD__
      char name[64];
      snprintf(name, sizeof name, "threadIdx (%u, %u, %u) of an %s block", index.x, index.y,
               index.z, i < block_size_ ? "even" : "odd");
      all_threads_[i].fiber.identify(i, name);
#endif
    }
    for (int i = 0; i < team_count_; ++i) teams_[i].threads = all_threads_ + i * block_size_;
    current_ = this;
  }

  OPGEN_UNWATCHED ~Scheduler() {
    current_ = nullptr;
    delete[] all_threads_;
    munmap(stacks_, team_count_ * block_size_ * Fiber::stack_bytes);
  }

  OPGEN_UNWATCHED static Scheduler& self() {
    if (!current_) halt("a device function was called from the host");
    return *current_;
  }

  // A fiber's whole life: the same thread of one block after another.
  OPGEN_UNWATCHED static void serve() {
    Scheduler& scheduler = self();
    Thread& thread = *scheduler.running_;
    thread.fiber.arrive(scheduler.host_);
    scheduler.started_.acquire();
    for (;;) {
      scheduler.call_(scheduler.body_);
      thread.state = State::exited;
      thread.fiber.switch_to(scheduler.host_);
    }
  }

  OPGEN_UNWATCHED void wait(State state, Ordering& ordering) {
    ordering.release();
    running_->state = state;
    running_->fiber.switch_to(host_);
    ordering.acquire();
  }

  OPGEN_UNWATCHED void run_grid() {
    started_.release();
    uint64_t count = 0;
    for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z) {
      for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y) {
        for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
          team_ = &teams_[count++ % team_count_];
          threads_ = team_->threads;
          run_block();
        }
      }
    }
    release_exited(all_threads_, team_count_ * block_size_, finished_);
    finished_.acquire();
  }

  OPGEN_UNWATCHED void release_exited(Thread* threads, int count,
                                      [[maybe_unused]] Ordering& ordering) {
    for (Thread* thread = threads; thread < threads + count; ++thread) {
      OPGEN_IF_TSAN(if (thread->state == State::exited) host_.release_for(thread->fiber, ordering));
    }
  }

  OPGEN_UNWATCHED void run_block() {
    SharedRegion::refresh_all();
    do {
      for (int i = 0; i < block_size_; ++i) {
        if (tally_.threads == 0 || threads_[i].state != State::exited) {
          threads_[i].state = State::ready;
        }
      }
      for (int first = 0; first < block_size_; first += warpSize) {
        int rest = block_size_ - first;
        run_warp(threads_ + first, rest < warpSize ? rest : warpSize);
      }
      tally_ = count_arrivals();
      // A thread that has exited counts as having come to every later barrier.
      if (tally_.threads > 0) release_exited(threads_, block_size_, team_->barrier.now());
      ++team_->barrier.count;
    } while (tally_.threads > 0);
  }

  OPGEN_UNWATCHED Tally count_arrivals() const {
    Tally tally = {};
    for (const Thread* thread = threads_; thread < threads_ + block_size_; ++thread) {
      if (thread->state == State::exited) continue;
      if (thread->state != State::at_barrier) {
        halt("deadlock in block (%u, %u, %u): thread (%u, %u, %u) waits for the lanes of mask "
             "%#010x, and not all of them come",
             blockIdx.x, blockIdx.y, blockIdx.z, thread->index.x, thread->index.y,
             thread->index.z, thread->key);
      }
      ++tally.threads;
      tally.votes += int(thread->offer);
    }
    return tally;
  }

  // Runs until each lane has exited, is at the barrier, or waits in vain.
  OPGEN_UNWATCHED void run_warp(Thread* lanes, int count) {
    do {
      for (running_ = lanes; running_ < lanes + count; ++running_) {
        if (running_->state != State::ready) continue;
        threadIdx = running_->index;
        host_.switch_to(running_->fiber);
      }
    } while (complete(lanes, count, State::at_exchange) ||
             complete(lanes, count, State::converging));
  }

  // Wakes each group of lanes that waits in `state` and is whole. Says whether there was one.
  OPGEN_UNWATCHED static bool complete(Thread* lanes, int count, State state) {
    bool woke = false;
    for (int i = 0; i < count; ++i) {
      if (lanes[i].state != state) continue;
      unsigned key = lanes[i].key, others = 0;
      Exchange group = {};
      for (int j = 0; j < warpSize; ++j) {
        bool alive = j < count && lanes[j].state != State::exited;
        bool member = alive && lanes[j].state == state && lanes[j].key == key;
        group.lanes |= unsigned(member) << j;
        group.values[j] = member ? lanes[j].offer : UINT64_MAX;
        others |= unsigned(alive && !member) << j;
      }
      if (state == State::at_exchange) {
        if (others & key) continue;
        ++lanes[__builtin_ctz(key)].leads.count;
      }
      for (int j = 0; j < count; ++j) {
        if (!(group.lanes >> j & 1)) continue;
        lanes[j].received = group;
        lanes[j].state = State::ready;
      }
      woke = true;
    }
    return woke;
  }

  static inline Scheduler* current_ = nullptr;

  void (*call_)(const void*);
  const void* body_;
  int block_size_, team_count_;
  char* stacks_;
  Thread *all_threads_, *threads_ = nullptr, *running_ = nullptr;
  Team teams_[most_teams], *team_ = nullptr;
  // Of the last barrier. It counts no threads between blocks.
  Tally tally_ = {};
  Ordering started_, finished_;
  Fiber host_;
};

}  // namespace opgen::emulate
