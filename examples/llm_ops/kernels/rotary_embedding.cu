#include <assert.h>

#include "rotate.h"

// A block of threads takes a token. Without `key`, `kv_heads` is 0.
template <typename T, bool is_neox>
__global__ void rotary_embedding(const int64_t* positions, T* query, int64_t query_stride, T* key,
                                 int64_t key_stride, const T* cache, int64_t max_position,
                                 int64_t tokens, int heads, int kv_heads, int head_size, int pairs) {
  const int64_t token = blockIdx.x, position = positions[token];
  assert(0 <= position && position < max_position);
  for (int64_t i = threadIdx.x; i < (int64_t(heads) + kv_heads) * pairs; i += blockDim.x) {
    const int64_t head = i / pairs;
    T* start = head < heads ? query + token * query_stride + head * head_size
                            : key + token * key_stride + (head - heads) * head_size;
    rotate<is_neox>(start, cache + position * 2 * pairs, i % pairs, pairs);
  }
}
