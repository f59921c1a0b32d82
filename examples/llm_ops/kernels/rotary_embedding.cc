#include <opgen/error.h>

#include "rotate.h"
#include "rows.h"

// Without `key`, `kv_heads` is 0.
template <typename T, bool is_neox>
void rotary_embedding(const int64_t* positions, T* query, int64_t query_stride, T* key,
                      int64_t key_stride, const T* cache, int64_t max_position, int64_t tokens,
                      int64_t heads, int64_t kv_heads, int64_t head_size, int64_t pairs) {
  for (int64_t token = 0; token < tokens; ++token) {
    OPGEN_REQUIRE(0 <= positions[token] && positions[token] < max_position,
                  "position %lld is not in the cache", (long long)positions[token]);
  }
  for_each_row(tokens, (heads + kv_heads) * pairs, [=](int64_t token) {
    const T* cos_sin = cache + positions[token] * 2 * pairs;
    for (int64_t head = 0; head < heads + kv_heads; ++head) {
      T* start = head < heads ? query + token * query_stride + head * head_size
                              : key + token * key_stride + (head - heads) * head_size;
      for (int64_t pair = 0; pair < pairs; ++pair) rotate<is_neox>(start, cos_sin, pair, pairs);
    }
  });
}
