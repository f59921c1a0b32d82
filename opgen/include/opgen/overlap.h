// Whether tensors share memory. Interleaved views of one buffer, such as the slices of a
// fused QKV, do not.
#pragma once

#include <opgen/arguments.h>

namespace opgen {

namespace detail {

// Asks whether some `sum(step * count)`, with each count from 0 to its limit, lies in a
// range. The question is NP-hard, so a search that grows long gives up and says yes.
class Reach {
 public:
  // Adds the multiples of `step` from `least` to `most`.
  void add(int64_t step, int64_t least, int64_t most) {
    base_ += step * (step < 0 ? most : least);
    if (step == 0 || least == most) return;
    const Term term = {step < 0 ? -step : step, most - least, 0, 1};
    int at = 0;
    while (at < count_ && terms_[at].step > term.step) ++at;
    if (at < count_ && terms_[at].step == term.step) {
      terms_[at].limit += term.limit;
      return;
    }
    for (int i = count_++; i > at; --i) terms_[i] = terms_[i - 1];
    terms_[at] = term;
  }

  bool meets(int64_t low, int64_t high) {
    int64_t most = 0, divisor = 0;
    for (int i = count_ - 1; i >= 0; --i) {
      terms_[i].rest = most;
      most += terms_[i].step * terms_[i].limit;
      terms_[i].divisor = divisor = gcd(terms_[i].step, divisor);
    }
    return search(0, low - base_, high - base_);
  }

 private:
  struct Term {
    int64_t step, limit;
    // The most that the later terms add, and what divides this term and those.
    int64_t rest, divisor;
  };

  static int64_t gcd(int64_t a, int64_t b) { return b == 0 ? a : gcd(b, a % b); }

  bool search(int index, int64_t low, int64_t high) {
    if (high < 0) return false;
    if (low <= 0) return true;
    if (index == count_) return false;
    const Term& term = terms_[index];
    if (high / term.divisor * term.divisor < low) return false;
    const int64_t short_by = low - term.rest;
    int64_t count = short_by <= 0 ? 0 : (short_by + term.step - 1) / term.step;
    for (; count <= term.limit && count * term.step <= high; ++count) {
      if (--budget_ < 0) return true;
      if (search(index + 1, low - count * term.step, high - count * term.step)) return true;
    }
    return false;
  }

  Term terms_[2 * max_rank];
  int count_ = 0;
  int64_t base_ = 0, budget_ = 1 << 20;
};

struct Extent {
  intptr_t first, last;
};

inline Extent bytes_of(const Layout& tensor) {
  Extent extent = {intptr_t(tensor.address), intptr_t(tensor.address) + tensor.itemsize - 1};
  for (int axis = 0; axis < tensor.rank; ++axis) {
    const int64_t reach = (tensor.extent(axis) - 1) * tensor.strides[axis] * tensor.itemsize;
    (reach < 0 ? extent.first : extent.last) += reach;
  }
  return extent;
}

__attribute__((noinline)) inline bool interleaved_overlap(const Layout& a, const Layout& b) {
  Reach distance;
  for (int axis = 0; axis < a.rank; ++axis) {
    distance.add(a.strides[axis] * a.itemsize, 0, a.extent(axis) - 1);
  }
  for (int axis = 0; axis < b.rank; ++axis) {
    distance.add(-b.strides[axis] * b.itemsize, 0, b.extent(axis) - 1);
  }
  const int64_t gap = intptr_t(b.address) - intptr_t(a.address);
  return distance.meets(gap - (a.itemsize - 1), gap + (b.itemsize - 1));
}

__attribute__((noinline)) inline bool permuted_overlap(const Layout& tensor) {
  // Two elements that coincide differ first along some axis, and there by 1 or more.
  for (int first = 0; first < tensor.rank; ++first) {
    if (tensor.extent(first) == 1) continue;
    Reach distance;
    for (int axis = first; axis < tensor.rank; ++axis) {
      const int64_t most = tensor.extent(axis) - 1;
      distance.add(tensor.strides[axis], axis == first ? 1 : -most, most);
    }
    if (distance.meets(0, 0)) return true;
  }
  return false;
}

}  // namespace detail

inline bool overlap(const Layout& a, const Layout& b) {
  if (a.numel() == 0 || b.numel() == 0) return false;
  const detail::Extent ours = detail::bytes_of(a), theirs = detail::bytes_of(b);
  return ours.first <= theirs.last && theirs.first <= ours.last &&
         detail::interleaved_overlap(a, b);
}

inline bool overlaps_itself(const Layout& tensor) {
  int64_t covered = 1;
  for (int axis = tensor.rank - 1; axis >= 0; --axis) {
    if (tensor.extent(axis) == 1) continue;
    if (tensor.strides[axis] < covered) return tensor.numel() && detail::permuted_overlap(tensor);
    covered += (tensor.extent(axis) - 1) * tensor.strides[axis];
  }
  return false;
}

// Whether each element of one is the element at the same index of the other.
inline bool same_view(const Layout& a, const Layout& b) {
  bool same = a.address == b.address && a.itemsize == b.itemsize && a.lanes == b.lanes &&
              a.rank == b.rank;
  for (int axis = 0; same && axis < a.rank; ++axis) {
    same = a.shape[axis] == b.shape[axis] &&
           (a.extent(axis) == 1 || a.strides[axis] == b.strides[axis]);
  }
  return same;
}

// How much a written tensor may share with another.
enum class Sharing { nothing, same_view };

template <class Written>
void require_distinct_elements(const char* name, const Written& written) {
  each_tensor(written, [&](const Layout& one) {
    if (overlaps_itself(one)) refuse(Fault::value, "'", name, "' is written, but overlaps itself");
    each_tensor(written, [&](const Layout& other) {
      if (&one < &other && overlap(one, other)) {
        refuse(Fault::value, "'", name, "' is written, but two of its tensors overlap");
      }
    });
  });
}

template <class Written, class Other>
void require_apart(const char* name, const Written& written, const char* other_name,
                   const Other& other, Sharing allowed = Sharing::nothing) {
  each_tensor(written, [&](const Layout& ours) {
    each_tensor(other, [&](const Layout& theirs) {
      if (!(allowed == Sharing::same_view && same_view(ours, theirs)) && overlap(ours, theirs)) {
        refuse(Fault::value, "'", name, "' is written, but shares elements with '", other_name,
               "'");
      }
    });
  });
}

// For a built-in kernel, which gives the right answer from a copy of an input.
template <class T>
void keep_apart(const Layout& written, const char* name, const Tensor<T>& input,
                Sharing allowed = Sharing::nothing) {
  if (is_absent<T> || (allowed == Sharing::same_view && same_view(written, input))) return;
  if (overlap(written, input)) needs_copy(input, name, "overlaps an output");
}

}  // namespace opgen
