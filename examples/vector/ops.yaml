# Ascend C's vector casts. Arguments after `*` are the unit's state, which state.py supplies.
namespace: vector_unit

types:
  UnaryRepeatParams: (int dst_blk_stride=1, int src_blk_stride=1, int dst_rep_stride=8,
    int src_rep_stride=8)
  BinaryRepeatParams: (int dst_blk_stride=1, int src0_blk_stride=1, int src1_blk_stride=1,
    int dst_rep_stride=8, int src0_rep_stride=8, int src1_rep_stride=8)
  Deq: (float scale=1.0, int offset=0, bool sign_mode=true)

ops:
  - op: cast.count
    doc: |
      Convert `src` to the dtype of `dst`.

      From float32 to float32, this rounds to a whole number. From int32 to float16, it
      first multiplies by the scale of `set_deq_scale(scale)`.
    args: (Tensor! dst, Tensor src, RoundMode round_mode, int64_t count, *, double deq_scale=1.0)
    infer_meta: &cast_meta
      shape: &unary_shapes {dst: "(dst_size,)", src: "(src_size,)"}
      dtype:
        dst: &numbers [float32, float16, bfloat16, int64, int32, int16, int8, uint8, int4]
        src: *numbers
      require:
        - &repeatable round_mode != stochastic
        - &count 0 <= count <= dst_size
    kernel: &kernel
      func: Unit::cast_first
      template: [dst, src, round_mode]
      param: [dst, src, deq_scale, count]
      # The kernels use opgen's conversions, and so its types, on CUDA too.
      types: {float16: opgen::float16, bfloat16: opgen::bfloat16}
      cpu: {source: kernels/unit.cc}
      cuda: {source: kernels/unit.cu}

  - op: cast.mask
    args: (Tensor! dst, Tensor src, RoundMode round_mode, int mask, int repeat_times,
      UnaryRepeatParams repeat_params, bool is_set_mask=true, *, double deq_scale=1.0)
    infer_meta:
      <<: *cast_meta
      require:
        - *repeatable
        - &repeats is_set_mask and 0 <= repeat_times <= 255
        - &room dst_size > 0 or repeat_times == 0
    kernel: &cast_masked
      <<: *kernel
      func: Unit::cast_masked
      template: [dst, src, round_mode, int64_t]
      param: [dst, src, deq_scale, mask, repeat_times, repeat_params]

  - op: cast.bits
    args: (Tensor! dst, Tensor src, RoundMode round_mode, int64_t[] mask, int repeat_times,
      UnaryRepeatParams repeat_params, bool is_set_mask=true, *, double deq_scale=1.0)
    infer_meta:
      <<: *cast_meta
      require: [*repeatable, *repeats, *room, &two_words len(mask) == 2]
    kernel:
      <<: *cast_masked
      template: [dst, src, round_mode, opgen::Dims]

  - op: add_relu_cast.count
    doc: Add in the sources' dtype, clamp at zero, and convert with `rint`. NaN gives 0.
    args: &relu_count_args (Tensor! dst, Tensor src0, Tensor src1, int64_t count)
    infer_meta: &relu_count_meta
      shape: {dst: "(dst_size,)", src0: "(src0_size,)", src1: "(src1_size,)"}
      dtype: {dst: *numbers, src0: [float32, float16, int16], src1: src0}
      require: *count
    kernel: &relu_first
      <<: *kernel
      func: Unit::relu_cast_first
      template: [dst, src0, false]
      param: [dst, src0, src1, count]

  - op: add_relu_cast.mask
    args: &relu_mask_args (Tensor! dst, Tensor src0, Tensor src1, int mask, int repeat_times,
      BinaryRepeatParams repeat_params, bool is_set_mask=true)
    infer_meta: &relu_mask_meta {<<: *relu_count_meta, require: [*repeats, *room]}
    kernel: &relu_masked
      <<: *kernel
      func: Unit::relu_cast_masked
      template: [dst, src0, false, int64_t]
      param: [dst, src0, src1, mask, repeat_times, repeat_params]

  - op: add_relu_cast.bits
    args: &relu_bits_args (Tensor! dst, Tensor src0, Tensor src1, int64_t[] mask,
      int repeat_times, BinaryRepeatParams repeat_params, bool is_set_mask=true)
    infer_meta: &relu_bits_meta {<<: *relu_count_meta, require: [*repeats, *room, *two_words]}
    kernel: {<<: *relu_masked, template: [dst, src0, false, opgen::Dims]}

  - op: sub_relu_cast.count
    doc: Subtract in the sources' dtype, clamp at zero, and convert with `rint`. NaN gives 0.
    args: *relu_count_args
    infer_meta: *relu_count_meta
    kernel: {<<: *relu_first, template: [dst, src0, true]}

  - op: sub_relu_cast.mask
    args: *relu_mask_args
    infer_meta: *relu_mask_meta
    kernel: {<<: *relu_masked, template: [dst, src0, true, int64_t]}

  - op: sub_relu_cast.bits
    args: *relu_bits_args
    infer_meta: *relu_bits_meta
    kernel: {<<: *relu_masked, template: [dst, src0, true, opgen::Dims]}

  - op: cast_deq.count
    doc: |
      Scale int16 values, add an offset and saturate to 8 bits, as `set_deq_scale` said.

      Each 16 values fill half of a 32-byte block of `dst`: the upper if `half_block`. With
      `is_vec_deq`, value `i` takes triple `i % 16` of the table.
    args: (Tensor! dst, Tensor src, int64_t count, bool is_vec_deq=true, bool half_block=true,
      *, Tensor vdeq=None, Deq deq={})
    infer_meta: &deq_meta
      shape: {<<: *unary_shapes, vdeq: "(table_size,)"}
      dtype: {dst: [int8, uint8], src: int16, vdeq: uint64}
      require:
        - &table not is_vec_deq or (vdeq is not None and table_size >= 16)
        - *count
    kernel:
      <<: *kernel
      func: Unit::cast_deq_first
      template: [dst]
      param: [dst, src, vdeq, deq, is_vec_deq, half_block, count]

  - op: cast_deq.mask
    args: (Tensor! dst, Tensor src, int mask, int repeat_times, UnaryRepeatParams repeat_params,
      bool is_set_mask=true, bool is_vec_deq=true, bool half_block=true, *, Tensor vdeq=None,
      Deq deq={})
    infer_meta: {<<: *deq_meta, require: [*table, *repeats, *room]}
    kernel: &deq_masked
      <<: *kernel
      func: Unit::cast_deq_masked
      template: [dst, int64_t]
      param: [dst, src, vdeq, deq, is_vec_deq, half_block, mask, repeat_times, repeat_params]

  - op: cast_deq.bits
    args: (Tensor! dst, Tensor src, int64_t[] mask, int repeat_times,
      UnaryRepeatParams repeat_params, bool is_set_mask=true, bool is_vec_deq=true,
      bool half_block=true, *, Tensor vdeq=None, Deq deq={})
    infer_meta: {<<: *deq_meta, require: [*table, *repeats, *room, *two_words]}
    kernel: {<<: *deq_masked, template: [dst, opgen::Dims]}

  - op: pack_deq_table
    doc: Write 16 triples into `vdeq`, as `cast_deq` reads them.
    args: (Tensor! vdeq, float[] scale, int[] offset, bool[] sign_mode)
    infer_meta:
      shape: {vdeq: "(table_size,)"}
      dtype: {vdeq: uint64}
      require:
        - table_size >= 16
        - len(scale) == len(offset) == len(sign_mode) == 16
    kernel:
      <<: *kernel
      func: Unit::pack_deq_table
      template: []
      param: [vdeq, scale, offset, sign_mode]
