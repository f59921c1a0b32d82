// The matrix instructions, with the fragment layouts of the PTX manual. A warp's lanes form
// eight groups of four: a group holds a row, and its lanes hold neighbouring 4-byte words.
#pragma once

#include <opgen/convert.h>
#include <ptx/tma.h>

#include <string>

namespace ptx {

struct Number {
  int bytes;
  float (*decode)(const void*);

  template <class T>
  static Number of() {
    return {sizeof(T), [](const void* at) {
              T element;
              memcpy(&element, at, sizeof element);
              return float(opgen::decode(element));
            }};
  }

  static Number named(const std::string& name) {
    if (name == "f16") return of<opgen::float16>();
    if (name == "bf16") return of<opgen::bfloat16>();
    if (name == "e4m3") return of<opgen::float8_e4m3fn>();
    if (name == "e5m2") return of<opgen::float8_e5m2>();
    if (name == "s8") return of<int8_t>();
    if (name == "u8") return of<uint8_t>();
    if (name != "tf32") halt("no model of the type %s", name.c_str());
    return {4, [](const void* at) {
              return opgen::bit_cast<float>(*static_cast<const uint32_t*>(at) & ~0x1FFFu);
            }};
  }
};

// Every instruction here takes 32 bytes of K.
struct Multiplication {
  Number a, b;
  bool is_integer;

  int depth() const { return 32 / a.bytes; }

  uint32_t add(uint32_t sum, const float* row, const float* column) const {
    float products = 0;
    for (int k = 0; k < depth(); ++k) products += row[k] * column[k];
    if (is_integer) return sum + int32_t(products);
    return opgen::bit_cast<uint32_t>(opgen::bit_cast<float>(sum) + products);
  }

  // `mma.m16n8`, whose operands are d[4], a[4], b[2] and c[4].
  void in_warp(uint64_t* operands) const {
    float rows[2][32], columns[2][32];
    exchange(operands, [&](auto lanes) {
      for (int half = 0; half < 2; ++half) {
        for (int k = 0; k < depth(); ++k) {
          const int byte = k * a.bytes % 4, word = k * a.bytes / 4 % 4, upper = k * a.bytes / 16;
          const uint64_t* row = &lanes[lane() / 4 * 4 + word][4 + half + 2 * upper];
          const uint64_t* column = &lanes[(lane() % 4 * 2 + half) * 4 + word][8 + upper];
          rows[half][k] = a.decode(reinterpret_cast<const char*>(row) + byte);
          columns[half][k] = b.decode(reinterpret_cast<const char*>(column) + byte);
        }
      }
    });
    for (int i = 0; i < 4; ++i) operands[i] = add(operands[10 + i], rows[i / 2], columns[i % 2]);
  }

  // `wgmma.m64`, whose operands are d[count], two descriptors, whether to keep d, and for 16-bit
  // types two signs and two transposes.
  void in_warp_group(uint64_t* operands, int count) const {
    const uint64_t* rest = operands + count;
    float rows[2][32], columns[2][32];
    for (int half = 0; half < 2; ++half) {
      const int row = threadIdx.x % 128 / 32 * 16 + half * 8 + lane() / 4;
      read(a, rest[0], a.bytes == 2 && rest[5], row, rows[half]);
    }
    for (int i = 0; i < count; ++i) {
      const int column = i / 4 * 8 + lane() % 4 * 2 + i % 2;
      if (i % 4 < 2) read(b, rest[1], b.bytes == 2 && rest[6], column, columns[i % 2]);
      operands[i] = add(rest[2] ? operands[i] : 0, rows[i / 2 % 2], columns[i % 2]);
    }
  }

  // One row of A or column of B, from the matrix that a descriptor places in shared memory.
  void read(Number type, uint64_t descriptor, bool transposed, int index, float* line) const {
    auto field = [&](int shift) { return int(descriptor >> shift & 0x3FFF) * 16; };
    const int start = field(0), leading = field(16), stride = field(32);
    const int span = descriptor >> 62 ? 256 >> (descriptor >> 62) : 16;
    for (int k = 0; k < depth(); ++k) {
      const int byte = (transposed ? index : k) * type.bytes, row = transposed ? k : index;
      const bool exchanged = transposed && span == 16;
      const int offset = byte % span + byte / span * (exchanged ? stride : leading) +
                         row % 8 * span + row / 8 * (exchanged ? leading : stride);
      line[k] = type.decode(shared_at(in_block(swizzled(start + offset, span), rank())));
    }
  }
};

// `ldmatrix` and `stmatrix`. Each eight lanes give the addresses of one 8 x 8 matrix's rows.
inline void move_matrices(uint64_t* registers, int count, uint64_t address, bool transposed,
                          bool stores) {
  exchange(&address, [&](auto lanes) {
    for (int item = 0; item < 2 * count; ++item) {
      int row = lane() / 4, column = lane() % 4 * 2 + item % 2;
      if (transposed) std::swap(row, column);
      const uint64_t row_address = *lanes[item / 2 * 8 + row];
      if (row_address % 16) halt("a matrix's row is not aligned to 16 bytes");
      char* held = reinterpret_cast<char*>(registers + item / 2) + item % 2 * 2;
      char* shared = shared_at(row_address) + column * 2;
      stores ? memcpy(shared, held, 2) : memcpy(held, shared, 2);
    }
  });
}

}  // namespace ptx
