// Asking about devices.

#include <algorithm>
#include <bit>

#include "driver/api/api_call.h"
#include "driver/attributes.h"
#include "driver/handles.h"

using namespace anywarp::driver;

namespace {

void store_string(const std::string& text, char* buffer, int size) {
  if (size <= 0) refuse(CUDA_ERROR_INVALID_VALUE, "the buffer has no room. Pass its size in bytes.");
  required(buffer)[text.copy(required(buffer), size - 1)] = '\0';
}

bool are_peers(CUdevice device, CUdevice other) {
  const bool reaches = Device::from(device).reaches(Device::from(other));
  if (device == other) decline(CUDA_ERROR_INVALID_DEVICE, "a device is no peer of itself");
  return reaches;
}

// Only processors that share the host's memory are atomic with each other.
void store_atomic_capabilities(unsigned* capabilities, const CUatomicOperation* operations, unsigned count,
                               bool are_native) {
  constexpr unsigned all = CU_ATOMIC_CAPABILITY_SIGNED | CU_ATOMIC_CAPABILITY_UNSIGNED |
                           CU_ATOMIC_CAPABILITY_REDUCTION | CU_ATOMIC_CAPABILITY_SCALAR_32 |
                           CU_ATOMIC_CAPABILITY_SCALAR_64;
  const std::span asked(required(operations), count);
  if (count == 0 || static_cast<unsigned>(std::ranges::max(asked)) >= CU_ATOMIC_OPERATION_MAX)
    refuse(CUDA_ERROR_INVALID_VALUE, "pass at least one operation, and only values of CUatomicOperation.");
  std::ranges::transform(asked, required(capabilities), [&](CUatomicOperation each) {
    return are_native && each <= CU_ATOMIC_OPERATION_FLOAT_ADD ? all : 0;
  });
}

// The one notification is that memory is over budget, and an allocation fails before it is.
struct Notification : Handled<Notification, CUasyncCallbackHandle, HandleKind::Notification> {
  Notification() = default;
};

}  // namespace

CUresult cuDeviceGetCount(int* count) {
  return api_result(count, [] { return devices().size(); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return api_result(device, [&] { return Device::from(ordinal).ordinal(); });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return api_call([&] { store_string(Device::from(device).properties().name, name, size); });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return api_result(uuid, [&] { return std::bit_cast<CUuuid>(Device::from(device).uuid()); });
}

CUresult cuDeviceGetLuid(char* luid, unsigned* node_mask, CUdevice device) {
  return api_call([&] {
    const anywarp::device::Properties& properties = Device::from(device).properties();
    *required(node_mask) = properties.node_mask;
    std::ranges::copy(properties.luid, required(luid));
  });
}

CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice device) {
  return api_result(bytes, [&] { return Device::from(device).properties().memory_bytes; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return api_result(value, [&] { return device_attribute(Device::from(device), attribute); });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  return api_call([&] {
    *required(major) = device_attribute(Device::from(device), CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    *required(minor) = device_attribute(Device::from(device), CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  });
}

CUresult cuDeviceGetProperties(CUdevprop* properties, CUdevice device) {
  return api_result(properties, [&] {
    const auto get = [&](CUdevice_attribute which) { return device_attribute(Device::from(device), which); };
    return CUdevprop{
        .maxThreadsPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .maxThreadsDim = {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                          get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
        .maxGridSize = {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                        get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
        .sharedMemPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
        .totalConstantMemory = get(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY),
        .SIMDWidth = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        .memPitch = get(CU_DEVICE_ATTRIBUTE_MAX_PITCH),
        .regsPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
        .clockRate = get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
        .textureAlign = get(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)};
  });
}

CUresult cuDeviceGetPCIBusId(char* text, int size, CUdevice device) {
  return api_call(
      [&] { store_string(fmt::format("0000:{:02x}:00.0", Device::from(device).pci_bus()), text, size); });
}

CUresult cuDeviceGetByPCIBusId(CUdevice* result, const char* text) {
  return api_result(result, [&] {
    const std::optional<int> bus = pci_bus_at(required(text));
    if (!bus) refuse(CUDA_ERROR_INVALID_VALUE, "\"{}\" is not a PCI address such as 0000:01:00.0.", text);
    for (const Device* device : devices()) {
      if (*bus == device->pci_bus()) return device->ordinal();
    }
    decline(CUDA_ERROR_INVALID_DEVICE, "no device is at {}", text);
  });
}

CUresult cuDeviceCanAccessPeer(int* can_access, CUdevice device, CUdevice peer) {
  return api_result(can_access,
                    [&] { return Device::from(device).reaches(Device::from(peer)) && device != peer; });
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice device,
                                 CUdevice peer) {
  return api_result(value, [&] {
    const bool is_linked = are_peers(device, peer);
    if (attribute < CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK ||
        attribute > CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED)
      refuse(CUDA_ERROR_INVALID_VALUE, "{} is not a CUdevice_P2PAttribute.", static_cast<int>(attribute));
    return is_linked && attribute != CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK &&
           attribute != CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED;
  });
}

CUresult cuDeviceGetP2PAtomicCapabilities(unsigned* capabilities, const CUatomicOperation* operations,
                                          unsigned count, CUdevice device, CUdevice peer) {
  return api_call(
      [&] { store_atomic_capabilities(capabilities, operations, count, are_peers(device, peer)); });
}

CUresult cuDeviceGetHostAtomicCapabilities(unsigned* capabilities, const CUatomicOperation* operations,
                                           unsigned count, CUdevice device) {
  return api_call([&] {
    store_atomic_capabilities(capabilities, operations, count,
                              Device::from(device).properties().shares_host_memory);
  });
}

CUresult cuDeviceGetExecAffinitySupport(int* is_supported, CUexecAffinityType, CUdevice device) {
  return api_result(is_supported, [&] {
    Device::from(device);
    return 0;
  });
}

CUresult cuDeviceRegisterAsyncNotification(CUdevice device, CUasyncCallback callback, void*,
                                           CUasyncCallbackHandle* handle) {
  return api_result(handle, [&] {
    Device::from(device);
    required(callback);
    return Notification::create()->handle();
  });
}

CUresult cuDeviceUnregisterAsyncNotification(CUdevice device, CUasyncCallbackHandle handle) {
  return release_call([&] {
    Device::from(device);
    Notification::from(handle)->revoke();
  });
}

// An earlier version that differs in nothing that we offer.
CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) { return cuDeviceGetUuid_v2(uuid, device); }
