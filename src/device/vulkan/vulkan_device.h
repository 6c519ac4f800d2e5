#pragma once

#include "device/vulkan/kernel.h"
#include "device/vulkan/scratch.h"

namespace anywarp::vulkan {

class Device final : public device::Device {
 public:
  // `switches` holds the test modes. Throws Error(NoDevice) if the probe refuses the driver.
  Device(Adapter adapter, const Settings& switches);

  const device::Properties& properties() const override { return properties_; }
  device::Address allocate(uint64_t bytes, device::MemoryKind kind) override {
    return memory_.allocate(bytes, kind);
  }
  void free(device::Address address) override { memory_.free(address); }
  bool borrow(device::Address address, uint64_t bytes) override { return memory_.borrow(address, bytes); }
  void give_back(device::Address address) override { memory_.free(address); }
  std::unique_ptr<device::Pages> create_pages(uint64_t bytes) override {
    return std::make_unique<Pages>(context_, bytes);
  }
  void map(device::Address address, uint64_t bytes, const device::Pages& pages) override {
    memory_.map(address, bytes, static_cast<const Pages&>(pages));
  }
  void unmap(device::Address address, uint64_t) override { memory_.free(address); }
  device::Export share(device::Address address) override { return memory_.share(address); }
  std::unique_ptr<device::Pages> import_pages(device::Export shared) override {
    return std::make_unique<Pages>(context_, std::move(shared));
  }
  // The program must outlive the result, which compiles further variants from it.
  std::unique_ptr<device::Executable> compile(const compiler::Program& program, std::string_view kernel,
                                              compiler::Variant variant) override;
  std::unique_ptr<device::Queue> make_queue() override;

  const Context& context() const { return context_; }
  const Memory& memory() const { return memory_; }
  const spirv::Description& description() const { return description_; }

 private:
  Context context_;
  Memory memory_;
  Scratch scratch_{context_};
  Dim3 largest_dispatch_;
  device::Properties properties_;
  spirv::Description description_;
  std::string description_text_;
};

}  // namespace anywarp::vulkan
