// One pair of a head, turned by its angle, for both back ends.
#pragma once

#include <opgen/base.h>

// GPT-NeoX pairs the two halves of the rotated part, and GPT-J pairs neighbours.
template <bool is_neox, typename T>
OPGEN_HOST_DEVICE void rotate(T* head, const T* cos_sin, int64_t pair, int64_t pairs) {
  T& first = head[is_neox ? pair : 2 * pair];
  T& second = head[is_neox ? pairs + pair : 2 * pair + 1];
  const float a = float(first), b = float(second);
  const float cosine = float(cos_sin[pair]), sine = float(cos_sin[pairs + pair]);
  first = T(a * cosine - b * sine);
  second = T(b * cosine + a * sine);
}
