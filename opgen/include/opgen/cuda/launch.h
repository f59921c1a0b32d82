// The one way that a kernel is launched: checked, on the caller's stream and device.
#pragma once

#include <cuda_runtime.h>
#include <opgen/base.h>
#include <opgen/error.h>

namespace opgen::cuda {

// Throws if a runtime call failed. The error is also taken off the thread, where the
// next library to look would mistake it for its own.
inline void check_status(cudaError_t status, const char* action, const char* name = "") {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  OPGEN_FAIL(launch, "could not %s%s: %s (%s)", action, name, cudaGetErrorString(status),
             cudaGetErrorName(status));
}

// For host launchers, which launch with `<<<>>>` and so learn nothing of a failure.
inline void check_last_launch(const char* name) {
  check_status(cudaGetLastError(), "launch ", name);
}

inline int current_device() {
  int device = 0;
  check_status(cudaGetDevice(&device), "find the current CUDA device");
  return device;
}

inline int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check_status(cudaDeviceGetAttribute(&value, attribute, current_device()), "query the device");
  return value;
}

// Makes a device current until the end of the scope.
class DeviceGuard {
 public:
  explicit DeviceGuard(int device) : previous_(current_device()), changed_(device != previous_) {
    if (changed_) check_status(cudaSetDevice(device), "select the tensors' CUDA device");
  }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard() {
    if (changed_) cudaSetDevice(previous_);
  }

 private:
  int previous_;
  bool changed_;
};

// Wider than `dim3`, so that a size past CUDA's limit is refused and not wrapped.
struct Size {
  int64_t x = 1, y = 1, z = 1;

  bool empty() const { return x == 0 || y == 0 || z == 0; }
  int64_t count() const { return x * y * z; }
  dim3 narrowed() const { return dim3(unsigned(x), unsigned(y), unsigned(z)); }
};

struct Launch {
  const char* name;
  Size grid, block, cluster = {};
  int64_t shared_memory = 0;
  bool cooperative = false;
  bool programmatic_stream_serialization = false;
};

constexpr Size largest_grid = {2147483647, 65535, 65535};
constexpr Size largest_block = {1024, 1024, 64};
constexpr int64_t largest_portable_cluster = 8, largest_cluster = 16;

namespace detail {

inline void check_range(const Launch& launch, const char* what, const char* part, int64_t size,
                        int64_t least, int64_t limit) {
  OPGEN_REQUIRE(size >= least, "%s: %s%s is %lld, and must be at least %lld", launch.name, what,
                part, (long long)size, (long long)least);
  OPGEN_REQUIRE(size <= limit, "%s: %s%s is %lld, and CUDA's limit is %lld", launch.name, what,
                part, (long long)size, (long long)limit);
}

inline void check_size(const Launch& launch, const char* what, Size size, int64_t least,
                       Size limit) {
  check_range(launch, what, ".x", size.x, least, limit.x);
  check_range(launch, what, ".y", size.y, least, limit.y);
  check_range(launch, what, ".z", size.z, least, limit.z);
}

// A block gets over 48 KiB, static and dynamic together, only if its kernel opts in. The
// kernel gets the device's whole limit, so threads that race here agree on the value.
template <class Kernel>
void allow_shared_memory(const Launch& launch, Kernel* kernel) {
  cudaFuncAttributes attributes;
  check_status(cudaFuncGetAttributes(&attributes, kernel), "load ", launch.name);
  if (launch.shared_memory <= attributes.maxDynamicSharedSizeBytes) return;
  int limit = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) -
              int(attributes.sharedSizeBytes);
  check_range(launch, "shared_memory", "", launch.shared_memory, 0, limit);
  check_status(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limit),
               "reserve shared memory for ", launch.name);
}

// Fills in the attributes that differ from CUDA's defaults, and returns their number.
inline unsigned list_attributes(const Launch& launch, cudaLaunchAttribute (&attributes)[3]) {
  unsigned count = 0;
  if (launch.cluster.count() > 1) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    auto& cluster = attributes[count++].val.clusterDim;
    cluster.x = unsigned(launch.cluster.x);
    cluster.y = unsigned(launch.cluster.y);
    cluster.z = unsigned(launch.cluster.z);
  }
  if (launch.cooperative) {
    attributes[count].id = cudaLaunchAttributeCooperative;
    attributes[count++].val.cooperative = 1;
  }
  if (launch.programmatic_stream_serialization) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  return count;
}

}  // namespace detail

// Refuses sizes that no device takes. CUDA itself would only say "invalid argument".
inline void check(const Launch& launch) {
  const Size &grid = launch.grid, &cluster = launch.cluster;
  detail::check_size(launch, "grid", grid, 0, largest_grid);
  detail::check_size(launch, "block", launch.block, 0, largest_block);
  detail::check_range(launch, "block", "'s thread count", launch.block.count(), 0,
                      largest_block.x);
  detail::check_size(launch, "cluster", cluster, 1,
                     {largest_cluster, largest_cluster, largest_cluster});
  detail::check_range(launch, "cluster", "'s block count", cluster.count(), 1, largest_cluster);
  OPGEN_REQUIRE(grid.x % cluster.x == 0 && grid.y % cluster.y == 0 && grid.z % cluster.z == 0,
                "%s: grid (%lld, %lld, %lld) is no multiple of cluster (%lld, %lld, %lld)",
                launch.name, (long long)grid.x, (long long)grid.y, (long long)grid.z,
                (long long)cluster.x, (long long)cluster.y, (long long)cluster.z);
  detail::check_range(launch, "shared_memory", "", launch.shared_memory, 0, INT32_MAX);
}

// Queues `kernel(arguments...)` on `stream`, unless the launch has no threads.
template <class... Parameters, class... Arguments>
void launch(const Launch& launch, cudaStream_t stream, void (*kernel)(Parameters...),
            const Arguments&... arguments) {
  check(launch);
  if (launch.grid.empty() || launch.block.empty()) return;
  if (launch.shared_memory > 0) detail::allow_shared_memory(launch, kernel);
  if (launch.cluster.count() > largest_portable_cluster) {
    check_status(cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
                 "allow a large cluster for ", launch.name);
  }
  cudaLaunchAttribute attributes[3] = {};
  cudaLaunchConfig_t config = {};
  config.gridDim = launch.grid.narrowed();
  config.blockDim = launch.block.narrowed();
  config.dynamicSmemBytes = size_t(launch.shared_memory);
  config.stream = stream;
  config.attrs = attributes;
  config.numAttrs = detail::list_attributes(launch, attributes);
  check_status(cudaLaunchKernelEx(&config, kernel, arguments...), "launch ", launch.name);
}

}  // namespace opgen::cuda
