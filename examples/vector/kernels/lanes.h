// Which lanes an instruction covers, and where each lies in its operands.
#pragma once

#include <opgen/arguments.h>

namespace vector_unit {

constexpr int block_bytes = 32, repeat_bytes = 256;

// In blocks.
struct Strides {
  int64_t block = 1, repeat = 0;
};

// The spec's records. A stride that does not fit its field is refused on the way in.
struct UnaryStrides {
  uint16_t dst_block = 1, src_block = 1, dst_repeat = 0, src_repeat = 0;

  Strides dst() const { return {dst_block, dst_repeat}; }
  Strides src() const { return {src_block, src_repeat}; }
};

struct BinaryStrides {
  uint16_t dst_block = 1, src0_block = 1, src1_block = 1;
  uint16_t dst_repeat = 0, src0_repeat = 0, src1_repeat = 0;

  Strides dst() const { return {dst_block, dst_repeat}; }
  Strides src0() const { return {src0_block, src0_repeat}; }
  Strides src1() const { return {src1_block, src1_repeat}; }
};

// A tensor of which each block holds `Lanes` lanes, after `skipped` elements.
template <class T, int Lanes = block_bytes / sizeof(T)>
struct Operand {
  static constexpr int lanes = Lanes;

  T* data;
  Strides strides;
  int skipped;

  // Refuses a tensor that ends before the selection does.
  template <class Selection>
  Operand(const char* name, const opgen::Tensor<T>& tensor, Strides strides,
          const Selection& selection, int skipped = 0)
      : data(tensor.data()), strides(strides), skipped(skipped) {
    if (const int64_t end = selection.end_in(*this); end > tensor.numel()) {
      opgen::refuse(opgen::Fault::value, "'", name, "' has ", tensor.numel(),
                    " elements, but this call needs ", end);
    }
  }

  OPGEN_HOST_DEVICE int64_t index(int repeat, int64_t lane) const {
    const int64_t block = repeat * strides.repeat + lane / Lanes * strides.block;
    return block * int64_t(block_bytes / sizeof(T)) + skipped + lane % Lanes;
  }
  OPGEN_HOST_DEVICE T& operator()(int repeat, int64_t lane) const {
    return data[index(repeat, lane)];
  }
};

// The first elements, as one long repeat. Each is a task.
struct First {
  int64_t count;

  template <class Place>
  int64_t end_in(const Place& operand) const {
    return count == 0 ? 0 : operand.index(0, count - 1) + 1;
  }

  int64_t tasks(int) const { return count; }

  template <class Step>
  OPGEN_HOST_DEVICE void run(int64_t task, int64_t, const Step& step) const {
    step(0, task);
  }
};

// The masked lanes of some repeats.
//
// A task takes one position of every block of `dst`, in order. So where strides send two lanes to
// one element, the later lane wins on any back end.
class Repeats {
 public:
  Repeats(int64_t mask, int times, int lanes) : times_(times), lanes_(int(mask)) {
    if (mask < 0 || mask > lanes) {
      opgen::refuse(opgen::Fault::value, "'mask' is ", mask, ", but must be from 0 to ", lanes);
    }
  }

  Repeats(opgen::Dims mask, int times, int lanes)
      : low_(mask[0]), high_(mask[1]), times_(times), lanes_(lanes < 128 ? lanes : 128) {}

  template <class Place>
  int64_t end_in(const Place& operand) const {
    int64_t end = 0;
    for (int lane = 0; lane < lanes_ && times_ > 0; ++lane) {
      const int64_t index = operand.index(times_ - 1, lane);
      if (has(lane) && index >= end) end = index + 1;
    }
    return end;
  }

  int64_t tasks(int dst_lanes) const { return dst_lanes; }

  template <class Step>
  OPGEN_HOST_DEVICE void run(int64_t task, int64_t tasks, const Step& step) const {
    for (int repeat = 0; repeat < times_; ++repeat) {
      for (int64_t lane = task; lane < lanes_; lane += tasks) {
        if (has(lane)) step(repeat, lane);
      }
    }
  }

 private:
  OPGEN_HOST_DEVICE bool has(int64_t lane) const {
    return (lane < 64 ? low_ : high_) >> lane % 64 & 1;
  }

  uint64_t low_ = ~uint64_t(0), high_ = ~uint64_t(0);
  int times_, lanes_;
};

// The lanes of a repeat between two element types.
template <class D, class S>
constexpr int lanes_between = repeat_bytes / (sizeof(D) > sizeof(S) ? sizeof(D) : sizeof(S));

}  // namespace vector_unit
