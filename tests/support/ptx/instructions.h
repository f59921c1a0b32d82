// The meaning of each PTX instruction in CUTLASS's GEMM kernels. Any other is an error.
#pragma once

#include <ptx/matrices.h>

#include <fnmatch.h>

#include <functional>
#include <vector>

namespace ptx {

// It gets the values of the instruction's operands in their order, and changes those it writes.
using Meaning = std::function<void(uint64_t* operands, int count)>;

inline void copy_aligned(void* to, const void* from, int bytes) {
  if ((uintptr_t(to) | uintptr_t(from)) % bytes) halt("a misaligned access of %d bytes", bytes);
  memcpy(to, from, bytes);
}

inline Meaning load_or_store(bool stores, bool is_shared, int bytes) {
  return [=](uint64_t* operands, int count) {
    const uint64_t address = operands[stores ? 0 : count - 1];
    char* memory = is_shared ? shared_at(address) : reinterpret_cast<char*>(address);
    if (address % (bytes * (count - 1))) halt("a misaligned load or store");
    for (int i = 0; i < count - 1; ++i, memory += bytes) {
      stores ? memcpy(memory, operands + i + 1, bytes) : memcpy(operands + i, memory, bytes);
    }
  };
}

inline const TensorMap& map_at(uint64_t address) { return *reinterpret_cast<TensorMap*>(address); }

inline std::vector<std::string> split(std::string text, const char* separators) {
  std::vector<std::string> parts;
  for (char *rest = text.data(), *part; (part = strtok_r(rest, separators, &rest));) {
    parts.push_back(part);
  }
  return parts;
}

inline Meaning meaning_of(const std::string& opcode) {
  const std::vector<std::string> parts = split(opcode, ".");
  auto is = [&](const char* pattern) { return !fnmatch(pattern, opcode.c_str(), FNM_EXTMATCH); };
  auto block = []() -> Block& { return blocks[rank()]; };

  if (is("@(fence|setmaxnreg|prefetch|griddep|wgmma.fence|cp.async*@(commit|wait))*")) {
    return [](uint64_t*, int) {};
  }
  if (is("mov.?32")) return [](uint64_t* o, int) { o[0] = o[1]; };
  if (is("selp.b32")) return [](uint64_t* o, int) { o[0] = o[3] ? o[1] : o[2]; };
  if (is("setp.@(eq|ne).?32")) {
    return [equal = parts[1] == "eq"](uint64_t* o, int) { o[0] = (o[1] == o[2]) == equal; };
  }
  if (is("elect.sync")) return [](uint64_t* o, int) { o[0] = 0, o[1] = lane() == 0; };
  if (is("mapa.*")) return [](uint64_t* o, int) { o[0] = in_block(o[1], o[2]); };
  if (is("cvta.to.shared.u64")) {
    return [](uint64_t* o, int) { o[0] = __cvta_generic_to_shared((void*)o[1]); };
  }
  if (is("cvt.u32.u64")) return [](uint64_t* o, int) { o[0] = uint32_t(o[1]); };
  if (is("@(ld|st).@(shared|global)?(.v?).u@(16|32)")) {
    return load_or_store(is("st*"), is("*shared*"), is("*16") ? 2 : 4);
  }
  if (is("cp.async.c[ag].shared.global*")) {
    return [](uint64_t* o, int count) {
      memset(shared_at(o[0]), 0, o[2]);
      if (count == 3 || o[3]) copy_aligned(shared_at(o[0]), (void*)o[1], o[2]);
    };
  }

  if (is("bar?(rier).sync")) return [=](uint64_t* o, int) { block().named[o[0]].sync(o[1]); };
  if (is("barrier.cluster.arrive.*")) {
    return [=](uint64_t*, int) {
      const unsigned threads = blockDim.x * cluster_size().x * cluster_size().y;
      block().cluster_phases[threadIdx.x] = whole_cluster.arrive(threads);
    };
  }
  if (is("barrier.cluster.wait.*")) {
    return [=](uint64_t*, int) { whole_cluster.wait(block().cluster_phases[threadIdx.x]); };
  }
  if (is("mbarrier.init.*")) {
    return [](uint64_t* o, int) { Mbarrier::at(o[0]) = {int64_t(o[1]), int64_t(o[1]), 0, 0}; };
  }
  if (is("mbarrier.arrive.?(expect_tx.)shared*")) {
    return [](uint64_t* o, int count) { Mbarrier::at(o[1]).update(1, count > 2 ? o[2] : 0); };
  }
  if (is("mbarrier.try_wait.parity.*")) {
    return [](uint64_t* o, int) {
      wait_until([&] { return Mbarrier::at(o[1]).parity != o[2]; });
      o[0] = true;
    };
  }
  // It only leads out of the loop around a wait, which here always succeeds.
  if (is("bra")) return [](uint64_t*, int) {};

  if (is("cp.async.bulk.tensor.3d.shared::cluster.global.*")) {
    return [multicasts = is("*multicast*")](uint64_t* o, int) {
      for (int to = 0; to < most_blocks; ++to) {
        if (!(multicasts ? o[6] >> to & 1 : to == rank())) continue;
        map_at(o[1]).load(in_block(o[0], to), o + 2, in_block(o[5], to));
      }
    };
  }
  if (is("cp.async.bulk.tensor.3d.global.shared*")) {
    return [](uint64_t* o, int) { map_at(o[0]).store(o[4], o + 1); };
  }

  if (is("@(ld|st)matrix.sync.aligned.*.m8n8.shared.b16")) {
    return [stores = is("st*"), transposed = is("*trans*")](uint64_t* o, int count) {
      move_matrices(o + stores, count - 1, o[stores ? 0 : count - 1], transposed, stores);
    };
  }
  if (is("mma.sync.aligned.m16n8k*.row.col.?32.*")) {
    const Multiplication product{Number::named(parts[7]), Number::named(parts[8]), is("*s32*")};
    return [=](uint64_t* o, int) { product.in_warp(o); };
  }
  if (is("wgmma.mma_async.sync.aligned.m64n*.?32.*")) {
    const Multiplication product{Number::named(parts[6]), Number::named(parts[7]), is("*s32*")};
    return [=, count = stoi(parts[4].substr(4)) / 2](uint64_t* o, int) {
      product.in_warp_group(o, count);
    };
  }
  // Until then, no thread may tell the producer that its warp group has read a stage.
  if (is("wgmma.@(commit|wait)_group.*")) {
    return [=](uint64_t*, int) { block().warp_groups[threadIdx.x / 128].sync(128); };
  }
  halt("no model of the instruction %s", opcode.c_str());
}

inline std::function<uint64_t()> special_register(const std::string& name) {
  if (name == "%%cluster_ctarank") return rank;
  if (name == "%%cluster_ctaid.x") return [] { return place_in_cluster().x; };
  if (name == "%%cluster_ctaid.y") return [] { return place_in_cluster().y; };
  if (name == "%%cluster_ctaid.z") return [] { return 0; };
  if (name.find("cluster") != name.npos) halt("no model of the register %s", name.c_str());
  return nullptr;
}

}  // namespace ptx
