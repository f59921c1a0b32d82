// On the CPU, tasks run one after another.
#include "instructions.h"

namespace vector_unit {

struct Cpu {
  template <class Selection, class Step>
  static void run(int64_t tasks, Selection lanes, Step step) {
    for (int64_t task = 0; task < tasks; ++task) lanes.run(task, tasks, step);
  }
};

}  // namespace vector_unit

using Unit = vector_unit::Instructions<vector_unit::Cpu>;
