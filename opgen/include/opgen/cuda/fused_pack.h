// Neighbouring elements in registers, as they lie in memory: moved up to 16 bytes at a time.
#pragma once

#include <opgen/cuda/fused_grid.h>
#include <opgen/cuda/fused_hardware.h>

namespace opgen::cuda::fused {

// `W` columns from `column`. Bit `i` of `mask` says whether the `i`th is to be touched.
//
// `Regular` is the host's promise that a run is touched wholly or not at all, and that each
// operand is aligned and dense along it, or else only read and the same throughout.
template <int W, bool Regular = false>
struct Run {
  static constexpr int width = W;
  static constexpr uint32_t all = (1u << W) - 1;

  int64_t column;
  uint32_t mask;

  // Keeps the columns from `first`, which is less than `W` past `column`, up to `last`.
  __device__ __forceinline__ static Run within(int64_t column, int64_t first, int64_t last) {
    if constexpr (Regular) return {column, column < last ? all : 0};
    const int begin = column < first ? int(first - column) : 0;
    const int end = int(greater<int64_t>(lesser<int64_t>(last - column, W), 0));
    return {column, ((1u << end) - 1) & all << begin};
  }

  __device__ __forceinline__ bool is_whole() const { return mask == all; }
  __device__ __forceinline__ bool has(int i) const { return Regular ? mask : mask >> i & 1; }
};

// Hides a value's origin, so that what a rare path makes of it is not hoisted into a common one.
__device__ __forceinline__ int64_t opaque(int64_t value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+l"(value));
#endif
  return value;
}

// Writes to global memory. Left to itself, nvcc splits a store of 16 bytes into words.
template <class Vector>
__device__ __forceinline__ void store_whole(Vector* target, const Vector& vector) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Vector) == 16) {
    const ::uint4 words = bit_cast<::uint4>(vector);
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(target)),
                 "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
                 : "memory");
    return;
  }
#endif
  *target = vector;
}

template <int Bytes>
using Unsigned = std::conditional_t<
    Bytes == 1, uint8_t,
    std::conditional_t<Bytes == 2, uint16_t, std::conditional_t<Bytes == 4, uint32_t, uint64_t>>>;

// The bits of `W` elements. They are kept in whole words: the compiler would give each small
// item a register, and wait for a load in order to fill it.
template <class T, int W>
class Pack {
  static constexpr int lanes = lanes_of<T>, units = W / lanes, bytes = units * sizeof(T);
  static constexpr int element_bits = 8 * sizeof(T) / lanes;
  using Unit = Unsigned<sizeof(T)>;
  using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  static constexpr int word_bits = 8 * sizeof(Word), word_count = ceil_div(bytes, sizeof(Word));

 public:
  static constexpr int alignment = lesser(bytes, 16);

  // `row` is the address of column 0, and `stride` the units from one column's to the next's.
  template <bool Regular>
  __device__ __forceinline__ static Pack load(const T* row, int64_t stride, Run<W, Regular> run) {
    const Unit* base = reinterpret_cast<const Unit*>(row);
    Pack pack;
    if ((Regular || units > 1) && stride == 0) {
      const Word repeated = run.mask ? *base * (Word(~Word(0)) / Unit(~Unit(0))) : 0;
      OPGEN_UNROLL
      for (Word& word : pack.words_) word = repeated;
    } else if (is_vector(base, stride, run)) {
      pack.load_vectors(base + unit_of(run.column));
    } else if constexpr (!Regular) {
      const int64_t step = opaque(stride);
      const Unit* unit = base + unit_of(run.column) * step;
      OPGEN_UNROLL
      for (int i = 0; i < W; i += lanes, unit += step) {
        if (run.has(i) || run.has(i + lanes - 1)) pack.put(i, *unit);
      }
    }
    return pack;
  }

  // Where a run holds half of a packed unit, no other thread of this launch may touch that unit.
  template <bool Regular>
  __device__ __forceinline__ void store(T* row, int64_t stride, Run<W, Regular> run) const {
    Unit* base = reinterpret_cast<Unit*>(row);
    if (is_vector(base, stride, run)) {
      store_vectors(base + unit_of(run.column));
    } else if constexpr (!Regular) {
      const int64_t step = opaque(stride);
      Unit* unit = base + unit_of(run.column) * step;
      OPGEN_UNROLL
      for (int i = 0; i < W; i += lanes, unit += step) {
        if (run.has(i) && run.has(i + lanes - 1)) {
          *unit = Unit(bits_from(i));
        } else if (lanes > 1 && (run.has(i) || run.has(i + 1))) {
          const Word own = run.has(i) ? 0x0F : 0xF0;
          *unit = Unit((*unit & ~own) | (bits_from(i) & own));
        }
      }
    }
  }

  __device__ __forceinline__ value_t<T> operator[](int i) const {
    if constexpr (hardware::widens_pairs<T>) {
      return hardware::widen<T>(bits_from(i - i % 2), i % 2);
    } else if constexpr (std::is_same_v<T, bool>) {
      return Unit(bits_from(i)) != 0;
    } else if constexpr (std::is_arithmetic_v<T>) {
      return bit_cast<T>(Unit(bits_from(i)));
    } else {
      constexpr Word mask = (1 << element_bits) - 1;
      return decode(from_bits<element_t<T>>(bits_from(i) & mask));
    }
  }

  // Casts `value(i)` for each `i`, with `random(i)` for stochastic rounding.
  template <RoundMode Mode, Overflow O, class Value, class Random>
  __device__ __forceinline__ static Pack of(Value value, Random random) {
    using Element = element_t<T>;
    constexpr RoundMode R = rounding_of<T, Mode>;
    constexpr bool from_float = std::is_same_v<decltype(value(0)), float>;
    Pack pack;
    OPGEN_UNROLL
    for (int i = 0; i < W; ++i) {
      if constexpr (from_float && hardware::narrows_pairs<T, R>) {
        if (i % 2) continue;
        const float next = W > 1 ? value(i + 1) : 0;
        pack.put(i, hardware::narrow_pair<T, R, saturates<T, O>>(value(i), next));
      } else if constexpr (from_float && hardware::rounds_to_integer<Element, R>) {
        const int32_t whole = hardware::round_to_integer<R>(value(i));
        pack.put(i, bit_cast<Unit>(convert<T, R, Overflow::saturate>(whole)));
      } else {
        pack.put(i, bit_cast<Unit>(convert<T, R, O>(value(i), random(i))));
      }
    }
    return pack;
  }

 private:
  struct alignas(alignment) Vector {
    Word words[ceil_div(alignment, sizeof(Word))];
  };
  static constexpr int vector_words = sizeof(Vector) / sizeof(Word);

  // A run of a packed type starts at an even column, which may be negative.
  __device__ __forceinline__ static int64_t unit_of(int64_t column) { return column >> lanes / 2; }

  template <bool Regular>
  __device__ __forceinline__ static bool is_vector(const Unit* row, int64_t stride,
                                                   Run<W, Regular> run) {
    if constexpr (Regular) return run.is_whole();
    const bool aligned = uintptr_t(row + unit_of(run.column)) % alignment == 0;
    return units > 1 && (stride == 1) & run.is_whole() & aligned;
  }

  __device__ __forceinline__ void load_vectors(const Unit* first) {
    if constexpr (bytes < sizeof(Word)) {
      words_[0] = *reinterpret_cast<const Unsigned<bytes>*>(first);
    } else {
      OPGEN_UNROLL
      for (int i = 0; i < word_count; i += vector_words) {
        const Vector vector = reinterpret_cast<const Vector*>(first)[i / vector_words];
        OPGEN_UNROLL
        for (int j = 0; j < vector_words; ++j) words_[i + j] = vector.words[j];
      }
    }
  }

  __device__ __forceinline__ void store_vectors(Unit* first) const {
    if constexpr (bytes < sizeof(Word)) {
      *reinterpret_cast<Unsigned<bytes>*>(first) = Unsigned<bytes>(words_[0]);
    } else {
      OPGEN_UNROLL
      for (int i = 0; i < word_count; i += vector_words) {
        Vector vector;
        OPGEN_UNROLL
        for (int j = 0; j < vector_words; ++j) vector.words[j] = words_[i + j];
        store_whole(reinterpret_cast<Vector*>(first) + i / vector_words, vector);
      }
    }
  }

  __device__ __forceinline__ Word bits_from(int i) const {
    return words_[i * element_bits / word_bits] >> i * element_bits % word_bits;
  }

  __device__ __forceinline__ void put(int i, Word bits) {
    words_[i * element_bits / word_bits] |= bits << i * element_bits % word_bits;
  }

  Word words_[word_count] = {};
};

template <int W>
struct Pack<absent, W> {
  static constexpr int alignment = 1;

  template <class AnyRun>
  __device__ __forceinline__ static Pack load(const absent*, int64_t, AnyRun) {
    return {};
  }
  __device__ __forceinline__ value_t<absent> operator[](int) const { return 0; }
};

}  // namespace opgen::cuda::fused
