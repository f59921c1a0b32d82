// Shares the rows of a tensor among opgen's CPU threads.
#pragma once

#include <opgen/cpu/parallel.h>

template <typename Visit>
void for_each_row(int64_t rows, int64_t row_length, Visit visit) {
  // Less work than this is done sooner than another thread can be woken.
  const int64_t per_task = 1 + 16384 / (row_length + 1);
  opgen::cpu::parallel_for((rows + per_task - 1) / per_task, [&](int64_t task) {
    for (int64_t row = task * per_task; row < rows && row < (task + 1) * per_task; ++row) {
      visit(row);
    }
  });
}
