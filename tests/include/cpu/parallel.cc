// Exercises the thread pool in the way that its one argument names, and prints a number.
#include <opgen/cpu/parallel.h>
#include <sys/wait.h>

#include <atomic>
#include <string>
#include <thread>
#include <vector>

using opgen::cpu::parallel_for;

// Runs loops of many lengths, and counts the tasks that did not run exactly once.
static int faults(bool nested) {
  int wrong = 0;
  for (int round = 0; round < 600; ++round) {
    const int tasks = round % 23;
    std::vector<int> runs(2 * tasks);
    parallel_for(tasks, [&](int64_t task) {
      auto run = [&](int64_t half) { ++runs[2 * task + half]; };
      nested ? parallel_for(2, run) : (run(0), run(1));
    });
    for (int count : runs) wrong += count != 1;
    // Long enough for the workers to fall asleep.
    if (round % 50 == 0) usleep(1000);
  }
  return wrong;
}

// Returns only if all of the pool's threads run at once.
static int meet() {
  const int threads = opgen::cpu::thread_count();
  std::atomic<int> arrived = 0;
  parallel_for(threads, [&](int64_t) {
    for (++arrived; arrived < threads;) sched_yield();
  });
  return arrived;
}

static int faults_among_callers() {
  std::atomic<int> wrong = 0;
  std::vector<std::thread> callers;
  for (int i = 0; i < 4; ++i) callers.emplace_back([&, i] { wrong += faults(i % 2); });
  for (std::thread& caller : callers) caller.join();
  return wrong;
}

// Forks while another thread is inside a loop.
static int meet_in_a_child() {
  std::atomic<bool> inside = false, forked = false;
  std::thread holder([&] {
    parallel_for(2, [&](int64_t) {
      for (inside = true; !forked;) sched_yield();
    });
  });
  while (!inside) sched_yield();
  if (fork() == 0) {
    alarm(20);
    _exit(meet());
  }
  forked = true;
  holder.join();
  int status;
  wait(&status);
  return WEXITSTATUS(status);
}

static int idle_milliseconds() {
  meet();
  const clock_t before = clock();
  usleep(300'000);
  return int((clock() - before) * 1000 / CLOCKS_PER_SEC);
}

int main(int, char** arguments) {
  alarm(60);
  const std::string mode = arguments[1];
  printf("%d", mode == "callers" ? faults(false) + faults_among_callers()
               : mode == "fork"  ? meet_in_a_child()
               : mode == "idle"  ? idle_milliseconds()
                                 : meet());
}
