// What each instruction does to one lane.
#pragma once

#include <opgen/formula.h>

#include "lanes.h"

namespace vector_unit {

using opgen::RoundMode;

template <class D, class S, RoundMode R>
struct Cast {
  Operand<D> dst;
  Operand<const S> src;
  opgen::float16 deq_scale;

  OPGEN_HOST_DEVICE void operator()(int repeat, int64_t lane) const {
    const auto value = opgen::decode(src(repeat, lane));
    if constexpr (std::is_same_v<S, float> && std::is_same_v<D, float>) {
      dst(repeat, lane) = opgen::round_whole<opgen::rounding_of<D, R>>(value, 0);
    } else if constexpr (std::is_same_v<S, int32_t> && std::is_same_v<D, opgen::float16>) {
      // The product is exact in a double, so it is rounded once.
      dst(repeat, lane) = opgen::convert<D, R>(double(value) * opgen::decode(deq_scale));
    } else {
      dst(repeat, lane) = opgen::convert<D, R>(value);
    }
  }
};

template <class D, class S, bool Subtract>
struct ReluCast {
  Operand<D> dst;
  Operand<const S> src0, src1;

  OPGEN_HOST_DEVICE void operator()(int repeat, int64_t lane) const {
    const auto a = opgen::decode(src0(repeat, lane)), b = opgen::decode(src1(repeat, lane));
    const auto sum = opgen::round_to<S>(Subtract ? a - b : a + b);
    dst(repeat, lane) = opgen::convert<D, RoundMode::rint>(sum > 0 ? sum : 0);
  }
};

// The parameters of `cast_deq`, and their 64-bit word in a table.
struct Deq {
  float scale;
  int offset;
  bool sign_mode;

  static constexpr int table_size = 16;

  static OPGEN_HOST_DEVICE Deq unpacked(uint64_t word) {
    const int field = int(word >> 37 & 511);
    return {opgen::bit_cast<float>(uint32_t(word)), (field ^ 256) - 256, bool(word >> 46 & 1)};
  }

  OPGEN_HOST_DEVICE uint64_t packed() const {
    return opgen::bit_cast<uint32_t>(scale) | uint64_t(offset & 511) << 37 |
           uint64_t(sign_mode) << 46;
  }

  // The byte of an int8 or of a uint8.
  OPGEN_HOST_DEVICE uint8_t apply(int16_t value) const {
    const float coarse = opgen::bit_cast<float>(opgen::bit_cast<uint32_t>(scale) >> 13 << 13);
    const int whole = opgen::convert<int16_t, RoundMode::rint>(float(value) * coarse);
    const int sum = opgen::fn::clamp(whole, -256, 255) + offset;
    return sign_mode ? uint8_t(opgen::convert<int8_t>(sum)) : opgen::convert<uint8_t>(sum);
  }
};

template <class D>
struct CastDeq {
  Operand<D, block_bytes / 2> dst;
  Operand<const int16_t> src;
  // Null where `deq` serves every lane.
  const uint64_t* table;
  Deq deq;

  OPGEN_HOST_DEVICE void operator()(int repeat, int64_t lane) const {
    const Deq own = table ? Deq::unpacked(table[lane % Deq::table_size]) : deq;
    dst(repeat, lane) = D(own.apply(src(repeat, lane)));
  }
};

struct StoreTable {
  Operand<uint64_t> dst;
  uint64_t words[Deq::table_size];

  OPGEN_HOST_DEVICE void operator()(int repeat, int64_t lane) const {
    dst(repeat, lane) = words[lane];
  }
};

}  // namespace vector_unit
