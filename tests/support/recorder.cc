// A CUDA runtime that runs nothing. It refuses what the real one would, and writes a line of
// JSON for each call that matters. Its two devices have an H100's limits.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cxxabi.h>

#include <cstring>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace {

constexpr int device_count = 2, default_shared = 48 << 10, largest_shared = 227 << 10;

struct Kernel {
  std::string name;
  int shared_limit[device_count] = {default_shared, default_shared};
  bool large_clusters[device_count] = {};
};

std::map<const void*, Kernel> kernels;
std::ostringstream events;
std::vector<int> argument_sizes;
cudaError_t planned_failure = cudaSuccess;
int capability = 90;
thread_local int current_device = 0;
thread_local cudaError_t last_error = cudaSuccess;
thread_local cudaLaunchConfig_t pushed;

cudaError_t report(cudaError_t error) { return error == cudaSuccess ? error : last_error = error; }

template <class T>
std::string listed(const T* items, int count) {
  std::string text = "[";
  for (int i = 0; i < count; ++i) text += (i ? "," : "") + std::to_string(items[i]);
  return text + "]";
}

std::string listed(dim3 size) {
  const unsigned sizes[] = {size.x, size.y, size.z};
  return listed(sizes, 3);
}

bool within(uint64_t size, uint64_t limit) { return size >= 1 && size <= limit; }

cudaError_t launch(const cudaLaunchConfig_t& config, const void* function, void** arguments) {
  dim3 grid = config.gridDim, block = config.blockDim, cluster;
  int cooperative = 0, programmatic = 0;
  for (const auto* each = config.attrs; each < config.attrs + config.numAttrs; ++each) {
    if (each->id == cudaLaunchAttributeClusterDimension) {
      cluster = {each->val.clusterDim.x, each->val.clusterDim.y, each->val.clusterDim.z};
    } else if (each->id == cudaLaunchAttributeCooperative) {
      cooperative = each->val.cooperative;
    } else if (each->id == cudaLaunchAttributeProgrammaticStreamSerialization) {
      programmatic = each->val.programmaticStreamSerializationAllowed;
    }
  }
  const Kernel& kernel = kernels.at(function);
  if (!(within(grid.x, INT32_MAX) && within(grid.y, 65535) && within(grid.z, 65535) &&
        within(block.x, 1024) && within(block.y, 1024) && within(block.z, 64) &&
        within(block.x * block.y * block.z, 1024) &&
        config.dynamicSmemBytes <= size_t(kernel.shared_limit[current_device]))) {
    return report(cudaErrorInvalidValue);
  }
  if (!within(cluster.x * cluster.y * cluster.z, kernel.large_clusters[current_device] ? 16 : 8) ||
      grid.x % cluster.x || grid.y % cluster.y || grid.z % cluster.z) {
    return report(cudaErrorInvalidClusterSize);
  }
  if (planned_failure != cudaSuccess) return report(planned_failure);

  events << R"({"call":"launch","kernel":")" << kernel.name << R"(","grid":)" << listed(grid)
         << R"(,"block":)" << listed(block) << R"(,"cluster":)" << listed(cluster)
         << R"(,"shared_memory":)" << config.dynamicSmemBytes << R"(,"stream":)"
         << uintptr_t(config.stream) << R"(,"device":)" << current_device << R"(,"cooperative":)"
         << cooperative << R"(,"programmatic":)" << programmatic << R"(,"arguments":[)";
  for (size_t i = 0; i < argument_sizes.size(); ++i) {
    events << (i ? "," : "") << listed(static_cast<uint8_t*>(arguments[i]), argument_sizes[i]);
  }
  events << "]}\n";
  return cudaSuccess;
}

// The rules are those that <cuda.h> gives for a tensor that is not interleaved.
CUresult encode_tensor_map(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank,
                           void* address, const cuuint64_t* shape, const cuuint64_t* strides,
                           const cuuint32_t* box, const cuuint32_t* steps, CUtensorMapInterleave,
                           CUtensorMapSwizzle swizzle, CUtensorMapL2promotion,
                           CUtensorMapFloatOOBfill) {
  constexpr unsigned itemsizes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  const unsigned row = box[0] * itemsizes[type], span = swizzle ? 16 << swizzle : 0;
  bool valid = within(rank, 5) && uintptr_t(address) % 16 == 0 && row % 16 == 0 &&
               (span == 0 || row <= span);
  for (unsigned i = 0; i < rank; ++i) {
    valid &= within(shape[i], 1ull << 32) && within(box[i], 256) && within(steps[i], 8);
    if (i > 0) valid &= strides[i - 1] % 16 == 0 && strides[i - 1] < 1ull << 40;
  }
  if (valid) std::memset(map, 1, sizeof *map);
  events << R"({"call":"tensor_map","address":)" << uintptr_t(address) << R"(,"itemsize":)"
         << itemsizes[type] << R"(,"shape":)" << listed(shape, rank) << R"(,"strides":)"
         << listed(strides, rank - 1) << R"(,"box":)" << listed(box, rank) << R"(,"swizzle":)"
         << span << R"(,"valid":)" << (valid ? "true" : "false") << "}\n";
  return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

cudaError_t record_wait(const char* name) {
  events << R"({"call":"wait","name":")" << name << "\"}\n";
  return cudaSuccess;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void recorder_begin(int device, int sm, int failure, const int* sizes, int size_count) {
  events.str("");
  current_device = device;
  capability = sm;
  last_error = cudaSuccess;
  planned_failure = cudaError_t(failure);
  argument_sizes.assign(sizes, sizes + size_count);
}

const char* recorder_events() {
  static std::string text;
  return (text = events.str()).c_str();
}

// What nvcc's own host code calls.
void** __cudaRegisterFatBinary(void*) { return nullptr; }
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterVar() {}
char __cudaInitModule(void**) { return 1; }

void __cudaRegisterFunction(void**, const void* function, char*, const char* mangled) {
  char* name = abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr);
  kernels[function].name = name ? name : mangled;
  free(name);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  pushed = {grid, block, shared, stream, nullptr, 0};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared,
                                       cudaStream_t* stream) {
  *grid = pushed.gridDim;
  *block = pushed.blockDim;
  *shared = pushed.dynamicSmemBytes;
  *stream = pushed.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
  *kernel = function;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared, cudaStream_t stream) {
  return launch({grid, block, shared, stream, nullptr, 0}, kernel, arguments);
}

// The public API.
cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             size_t shared, cudaStream_t stream) {
  return __cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                void** arguments) {
  return launch(*config, kernel, arguments);
}

cudaError_t cudaPeekAtLastError() { return last_error; }
cudaError_t cudaGetLastError() {
  const cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}

const char* cudaGetErrorString(cudaError_t) { return "refused by the recorder"; }
const char* cudaGetErrorName(cudaError_t error) {
  thread_local std::string name;
  return (name = "error " + std::to_string(error)).c_str();
}

cudaError_t cudaGetDeviceCount(int* count) { return *count = device_count, cudaSuccess; }
cudaError_t cudaGetDevice(int* device) { return *device = current_device, cudaSuccess; }
cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= device_count) return report(cudaErrorInvalidDevice);
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: *value = capability / 10; break;
    case cudaDevAttrComputeCapabilityMinor: *value = capability % 10; break;
    case cudaDevAttrMultiProcessorCount: *value = 132; break;
    case cudaDevAttrMaxThreadsPerMultiProcessor: *value = 2048; break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = largest_shared; break;
    case cudaDevAttrL2CacheSize: *value = 50 << 20; break;
    default: return report(cudaErrorNotSupported);
  }
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  *attributes = {};
  attributes->maxDynamicSharedSizeBytes = kernels.at(kernel).shared_limit[current_device];
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) {
    if (value > largest_shared) return report(cudaErrorInvalidValue);
    kernels.at(kernel).shared_limit[current_device] = value;
  } else if (attribute == cudaFuncAttributeNonPortableClusterSizeAllowed) {
    kernels.at(kernel).large_clusters[current_device] = value;
  }
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int,
                                                                   size_t, unsigned) {
  return *blocks = 1, cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void*, const cudaLaunchConfig_t*) {
  return *clusters = 32, cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* address, int byte, size_t bytes, cudaStream_t stream) {
  events << R"({"call":"memset","address":)" << uintptr_t(address) << R"(,"byte":)" << byte
         << R"(,"size":)" << bytes << R"(,"stream":)" << uintptr_t(stream) << "}\n";
  return cudaSuccess;
}

cudaError_t cudaMallocAsync(void** address, size_t bytes, cudaStream_t stream) {
  events << R"({"call":"allocate","size":)" << bytes << R"(,"stream":)" << uintptr_t(stream)
         << "}\n";
  return *address = reinterpret_cast<void*>(uintptr_t(1) << 45), cudaSuccess;
}

cudaError_t cudaFreeAsync(void*, cudaStream_t stream) {
  events << R"({"call":"free","stream":)" << uintptr_t(stream) << "}\n";
  return cudaSuccess;
}

// None of these may be called while a CUDA graph is captured.
cudaError_t cudaDeviceSynchronize() { return record_wait(__func__); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return record_wait(__func__); }
cudaError_t cudaMemset(void*, int, size_t) { return record_wait(__func__); }
cudaError_t cudaMemcpy(void*, const void*, size_t, cudaMemcpyKind) { return record_wait(__func__); }

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                             unsigned long long,
                                             cudaDriverEntryPointQueryResult* result) {
  const bool known = std::strcmp(name, "cuTensorMapEncodeTiled") == 0;
  *function = known ? reinterpret_cast<void*>(encode_tensor_map) : nullptr;
  if (result) *result = known ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  return cudaSuccess;
}

}  // extern "C"
#pragma GCC visibility pop
