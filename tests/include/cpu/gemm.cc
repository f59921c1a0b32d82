// Checks the GEMM core against three plain loops, on random shapes and views.
//
// Elements are whole numbers, so every order of summation gives the same. The including text
// defines `main` with `check<A, B, Scale, Out, Tile>(rounds)`.
#include <opgen/cpu/gemm.h>

#include <random>
#include <vector>

using namespace opgen;
using cpu::GemmTile;

static std::mt19937 generator(1);

static int64_t below(int64_t limit) { return generator() % limit; }

// Spread evenly over the magnitudes up to 2^bits.
static int64_t any_size(int bits) { return 1 + below(int64_t(1) << below(bits + 1)); }

// A matrix in one of several layouts. It touches a guard page, since sanitizers do not see
// into assembly.
template <class T>
class Array {
 public:
  Array(int64_t rows, int64_t columns) : shape_{rows, columns} {
    const int64_t extents[] = {rows, columns / lanes_of<T>};
    const int inner = below(3) != 0;
    strides_[inner] = below(6) == 0 ? 2 : 1;
    strides_[!inner] = extents[inner] * strides_[inner] + (below(3) == 0 ? below(20) : 0);
    int64_t units = rows * columns == 0 ? 0 : 1;
    for (int axis : {0, 1}) units += units ? (extents[axis] - 1) * strides_[axis] : 0;

    const int64_t page = sysconf(_SC_PAGESIZE), bytes = units * sizeof(T);
    mapped_ = (bytes / page + 3) * page;
    memory_ = static_cast<char*>(mmap(nullptr, mapped_, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(memory_ + page, mapped_ - 2 * page, PROT_READ | PROT_WRITE);
    // Gaps hold NaN in most formats, and must still hold it at the end.
    memset(memory_ + page, 0xFF, mapped_ - 2 * page);
    data_ = reinterpret_cast<T*>(memory_ + (below(4) ? mapped_ - page - bytes : page));
    if (const int axis = below(12); axis < 2 && units) {
      data_ += (extents[axis] - 1) * strides_[axis];
      strides_[axis] = -strides_[axis];
    }
  }
  ~Array() { munmap(memory_, mapped_); }

  Tensor<T> tensor() const { return {data_, shape_, strides_}; }
  T& unit(int64_t row, int64_t column) const {
    return data_[row * strides_[0] + column * strides_[1]];
  }

  // Fills it with numbers in [low, high], and returns them row by row.
  std::vector<double> fill(int low, int high) {
    std::vector<double> numbers(shape_[0] * shape_[1]);
    for (double& number : numbers) number = low + below(high - low + 1);
    const double* next = numbers.data();
    for (int64_t row = 0; row < shape_[0]; ++row) {
      for (int64_t column = 0; column < shape_[1] / lanes_of<T>; ++column, next += lanes_of<T>) {
        if constexpr (lanes_of<T> == 2) {
          unit(row, column) = T(int(next[0]), int(next[1]));
        } else {
          unit(row, column) = T(int(*next));
        }
      }
    }
    return numbers;
  }

  // Wipes the elements, and says whether anything else had been written.
  bool gaps_were_written() {
    for (int64_t i = 0; i < shape_[0] * shape_[1]; ++i) {
      memset(static_cast<void*>(&unit(i / shape_[1], i % shape_[1])), 0xFF, sizeof(T));
    }
    const int64_t page = sysconf(_SC_PAGESIZE);
    for (int64_t i = page; i < mapped_ - page; ++i) {
      if (uint8_t(memory_[i]) != 0xFF) return true;
    }
    return false;
  }

 private:
  int64_t shape_[2], strides_[2], mapped_;
  char* memory_;
  T* data_;
};

template <class T>
std::vector<double> fill_factor(Array<T>& array) {
  if (std::is_same_v<T, int8_t>) return array.fill(-128, 127);
  if (std::is_same_v<T, uint8_t>) return array.fill(0, 255);
  return std::is_same_v<element_t<T>, opgen::int4> ? array.fill(-8, 7) : array.fill(-4, 4);
}

struct AddTo {
  template <class Sum, class C>
  auto operator()(Sum sum, C c) const {
    return values(sum + c);
  }
};

// Whether `c += a @ b` comes out right, with `b` stored either way round.
template <class A, class B, class Scale, class Out, class Tile>
bool agrees(int64_t m, int64_t n, int64_t k) {
  const bool transposed = below(3) != 0;
  (transposed ? k : n) *= lanes_of<B>;
  if (lanes_of<B> == 2 && below(2)) k = (k + 15) / 16 * 16;
  const int64_t rows = transposed ? n : k, columns = transposed ? k : n;
  const int64_t block = below(3) ? 16 * any_size(4) : any_size(6);
  const int64_t blocks = (columns + block - 1) / block;

  Array<A> a(m, k);
  Array<B> b(rows, columns);
  Array<std::conditional_t<is_absent<Scale>, float, Scale>> scale(rows, blocks);
  Array<Out> c(m, n);
  const std::vector<double> left = fill_factor(a), before = c.fill(-9, 9);
  std::vector<double> right = fill_factor(b);
  Operand<B, Scale> weight{b.tensor(), {}, 0, transposed};
  if constexpr (!is_absent<Scale>) {
    const std::vector<double> scales = scale.fill(-2, 2);
    for (int64_t i = 0; i < rows * columns; ++i) {
      right[i] *= scales[i / columns * blocks + i % columns / block];
    }
    weight = {b.tensor(), scale.tensor(), block, transposed};
  }

  cpu::gemm<Tile>(Operand<A>{a.tensor(), {}, 0, false}, weight, AddTo{}, Output<Out>{c.tensor()},
                  Tensor<const Out>(c.tensor()));

  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      double sum = before[i * n + j];
      for (int64_t l = 0; l < k; ++l) {
        sum += left[i * k + l] * right[transposed ? j * k + l : l * n + j];
      }
      if (!(double(c.unit(i, j)) == double(Out(sum)))) return false;
    }
  }
  return !c.gaps_were_written();
}

template <class A, class B, class Scale, class Out, class Tile = GemmTile<>>
void check(int rounds) {
  // The most bits of m, n and k. The long ones pass the limits of a block and of a pass.
  constexpr int kinds[][3] = {{7, 7, 7}, {4, 8, 9}, {8, 4, 9}, {7, 7, 7}, {3, 3, 15}, {3, 13, 5}};
  for (int round = 0; round < rounds; ++round) {
    const int* bits = kinds[round % 6];
    auto size = [&](int axis) {
      return round % 5 == 0 ? (3 << bits[axis]) / 4 + below(9) : any_size(bits[axis]);
    };
    const int64_t m = size(0), n = size(1), k = round % 47 == 1 ? 0 : size(2);
    if (!agrees<A, B, Scale, Out, Tile>(m, n, k)) {
      fprintf(stderr, "round %d is wrong, at %ld x %ld x %ld\n", round, m, n, k);
      exit(1);
    }
  }
  printf("%d rounds agree\n", rounds);
}
