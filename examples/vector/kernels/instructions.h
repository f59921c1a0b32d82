// The functions that the spec names. They run on the host for both back ends: each checks its
// operands' bounds, and then has the back end run its tasks.
#pragma once

#include "steps.h"

namespace vector_unit {

using opgen::Tensor;

// `Stream` is what a back end takes after a function's own parameters.
template <class Backend, class... Stream>
class Instructions {
 public:
  template <class D, class S, RoundMode R>
  static void cast_first(Tensor<D> dst, Tensor<const S> src, double deq_scale,
                         int64_t count, Stream... stream) {
    cast<R>(dst, src, deq_scale, First{count}, {}, stream...);
  }

  template <class D, class S, RoundMode R, class Mask>
  static void cast_masked(Tensor<D> dst, Tensor<const S> src, double deq_scale, Mask mask,
                          int times, UnaryStrides strides, Stream... stream) {
    cast<R>(dst, src, deq_scale, Repeats(mask, times, lanes_between<D, S>), strides, stream...);
  }

  template <class D, class S, bool Subtract>
  static void relu_cast_first(Tensor<D> dst, Tensor<const S> src0, Tensor<const S> src1,
                              int64_t count, Stream... stream) {
    relu_cast<Subtract>(dst, src0, src1, First{count}, {}, stream...);
  }

  template <class D, class S, bool Subtract, class Mask>
  static void relu_cast_masked(Tensor<D> dst, Tensor<const S> src0, Tensor<const S> src1, Mask mask,
                               int times, BinaryStrides strides, Stream... stream) {
    const Repeats repeats(mask, times, lanes_between<D, S>);
    relu_cast<Subtract>(dst, src0, src1, repeats, strides, stream...);
  }

  template <class D>
  static void cast_deq_first(Tensor<D> dst, Tensor<const int16_t> src, const uint64_t* vdeq,
                             Deq deq, bool is_vec_deq, bool half_block, int64_t count,
                             Stream... stream) {
    cast_deq(dst, src, is_vec_deq ? vdeq : nullptr, deq, half_block, First{count}, {}, stream...);
  }

  template <class D, class Mask>
  static void cast_deq_masked(Tensor<D> dst, Tensor<const int16_t> src, const uint64_t* vdeq,
                              Deq deq, bool is_vec_deq, bool half_block, Mask mask, int times,
                              UnaryStrides strides, Stream... stream) {
    const Repeats repeats(mask, times, lanes_between<D, int16_t>);
    cast_deq(dst, src, is_vec_deq ? vdeq : nullptr, deq, half_block, repeats, strides, stream...);
  }

  static void pack_deq_table(Tensor<uint64_t> vdeq, const float* scale, const int* offset,
                             const bool* sign_mode, Stream... stream) {
    const First all{Deq::table_size};
    StoreTable step{{"vdeq", vdeq, {}, all}, {}};
    for (int i = 0; i < all.count; ++i) {
      step.words[i] = Deq{scale[i], offset[i], sign_mode[i]}.packed();
    }
    run(all, step, stream...);
  }

 private:
  template <RoundMode R, class D, class S, class Selection>
  static void cast(Tensor<D> dst, Tensor<const S> src, double deq_scale, Selection lanes,
                   UnaryStrides strides, Stream... stream) {
    const Cast<D, S, R> step{
        {"dst", dst, strides.dst(), lanes}, {"src", src, strides.src(), lanes}, deq_scale};
    run(lanes, step, stream...);
  }

  template <bool Subtract, class D, class S, class Selection>
  static void relu_cast(Tensor<D> dst, Tensor<const S> src0, Tensor<const S> src1, Selection lanes,
                        BinaryStrides strides, Stream... stream) {
    const ReluCast<D, S, Subtract> step{{"dst", dst, strides.dst(), lanes},
                                        {"src0", src0, strides.src0(), lanes},
                                        {"src1", src1, strides.src1(), lanes}};
    run(lanes, step, stream...);
  }

  template <class D, class Selection>
  static void cast_deq(Tensor<D> dst, Tensor<const int16_t> src, const uint64_t* table, Deq deq,
                       bool half_block, Selection lanes, UnaryStrides strides, Stream... stream) {
    const CastDeq<D> step{{"dst", dst, strides.dst(), lanes, half_block ? block_bytes / 2 : 0},
                          {"src", src, strides.src(), lanes},
                          table,
                          deq};
    run(lanes, step, stream...);
  }

  template <class Selection, class Step>
  static void run(Selection lanes, const Step& step, Stream... stream) {
    Backend::run(lanes.tasks(step.dst.lanes), lanes, step, stream...);
  }
};

}  // namespace vector_unit
