#include <algorithm>
#include <optional>

#include "libs/nvml/library.h"

namespace anywarp::nvml {

using driver::Identity;

struct Memory {
  uint64_t total, free, used;
};

struct MemoryV2 {
  unsigned version;
  uint64_t total, reserved, free, used;
};

// What every version of nvmlPciInfo_t starts with.
struct PciInfo {
  char short_address[16];
  unsigned domain, bus, device, device_id, subsystem_id;
};

struct PciInfoV3 {
  PciInfo common;
  char address[32];
};

namespace {

Result find_device(Handle* handle, const auto& matches) {
  const Devices all = devices();
  const auto found = std::ranges::find_if(all, matches);
  return found == all.end() ? Result::NotFound : store(handle, Handle(found - all.begin() + 1));
}

Memory memory_of(const Identity& device) {
  const uint64_t used = std::min(device.used_bytes, device.memory_bytes);
  return {.total = device.memory_bytes, .free = device.memory_bytes - used, .used = used};
}

PciInfo pci_info_of(const Identity& device) {
  PciInfo info = {.bus = static_cast<unsigned>(device.pci_bus)};
  store_text(info.short_address, sizeof info.short_address, fmt::format("0000:{:02X}:00.0", device.pci_bus));
  return info;
}

// For a mode that none of our devices can leave, and whose value is zero.
Result default_mode(Handle handle, unsigned* mode) {
  return device_call(handle, [&](const Identity&) { return store(mode, 0); }, mode);
}

}  // namespace

NVML_API Result nvmlDeviceGetCount_v2(unsigned* count) {
  return api_call([&] { return store(count, devices().size()); }, count);
}

NVML_API Result nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* handle) {
  const auto candidate = Handle(uintptr_t{index} + 1);
  return device_call(candidate, [&](const Identity&) { return store(handle, candidate); }, handle);
}

NVML_API Result nvmlDeviceGetHandleByUUID(const char* uuid, Handle* handle) {
  const auto matches = [&](const Identity& device) { return device.uuid_text() == uuid; };
  return api_call([&] { return find_device(handle, matches); }, uuid, handle);
}

NVML_API Result nvmlDeviceGetHandleByPciBusId_v2(const char* address, Handle* handle) {
  const auto find = [&] {
    const std::optional<int> bus = driver::pci_bus_at(address);
    if (!bus) return Result::InvalidArgument;
    return find_device(handle, [&](const Identity& device) { return device.pci_bus == *bus; });
  };
  return api_call(find, address, handle);
}

NVML_API Result nvmlDeviceGetIndex(Handle handle, unsigned* index) {
  return device_call(
      handle, [&](const Identity&) { return store(index, static_cast<unsigned>(handle) - 1); }, index);
}

NVML_API Result nvmlDeviceGetName(Handle handle, char* text, unsigned size) {
  return device_call(
      handle, [&](const Identity& device) { return store_text(text, size, device.name.data()); }, text);
}

NVML_API Result nvmlDeviceGetUUID(Handle handle, char* text, unsigned size) {
  return device_call(
      handle, [&](const Identity& device) { return store_text(text, size, device.uuid_text()); }, text);
}

NVML_API Result nvmlDeviceGetCudaComputeCapability(Handle handle, int* major, int* minor) {
  const auto get = [&](const Identity& device) {
    *major = device.compute_capability / 10;
    return store(minor, device.compute_capability % 10);
  };
  return device_call(handle, get, major, minor);
}

NVML_API Result nvmlDeviceGetMemoryInfo(Handle handle, Memory* memory) {
  return device_call(
      handle, [&](const Identity& device) { return store(memory, memory_of(device)); }, memory);
}

NVML_API Result nvmlDeviceGetMemoryInfo_v2(Handle handle, MemoryV2* memory) {
  const auto get = [&](const Identity& device) {
    if (memory->version != (2 << 24 | sizeof(MemoryV2))) return Result::ArgumentVersionMismatch;
    const auto [total, free, used] = memory_of(device);
    return store(memory, {.version = memory->version, .total = total, .free = free, .used = used});
  };
  return device_call(handle, get, memory);
}

NVML_API Result nvmlDeviceGetPciInfo_v2(Handle handle, PciInfo* info) {
  return device_call(handle, [&](const Identity& device) { return store(info, pci_info_of(device)); }, info);
}

NVML_API Result nvmlDeviceGetPciInfo_v3(Handle handle, PciInfoV3* info) {
  const auto get = [&](const Identity& device) {
    info->common = pci_info_of(device);
    return store_text(info->address, sizeof info->address, fmt::format("0000{}", info->common.short_address));
  };
  return device_call(handle, get, info);
}

NVML_API Result nvmlDeviceGetComputeMode(Handle handle, unsigned* mode) { return default_mode(handle, mode); }

NVML_API Result nvmlDeviceIsMigDeviceHandle(Handle handle, unsigned* is_partition) {
  return default_mode(handle, is_partition);
}

NVML_API Result nvmlDeviceGetMaxMigDeviceCount(Handle handle, unsigned* count) {
  return default_mode(handle, count);
}

NVML_API Result nvmlDeviceGetCount(unsigned* count) { return nvmlDeviceGetCount_v2(count); }

NVML_API Result nvmlDeviceGetHandleByIndex(unsigned index, Handle* handle) {
  return nvmlDeviceGetHandleByIndex_v2(index, handle);
}

NVML_API Result nvmlDeviceGetHandleByPciBusId(const char* address, Handle* handle) {
  return nvmlDeviceGetHandleByPciBusId_v2(address, handle);
}

NVML_API Result nvmlDeviceGetPciInfo(Handle handle, PciInfo* info) {
  return nvmlDeviceGetPciInfo_v2(handle, info);
}

}  // namespace anywarp::nvml
