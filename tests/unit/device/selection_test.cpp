#include "device/selection.h"

#include <gmock/gmock.h>

#include "device/host/host_device.h"
#include "unit/refusal.h"

namespace anywarp::device {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class NamedDevice : public HostDevice {
 public:
  explicit NamedDevice(std::string id) : HostDevice(std::move(id), "") {}
  std::unique_ptr<Executable> compile(const compiler::Program&, std::string_view,
                                      compiler::Variant) override {
    return {};
  }
};

Candidate working(const std::string& id, std::string name, bool is_gpu) {
  return {id, std::move(name), is_gpu, "", [id] { return std::make_unique<NamedDevice>(id); }};
}

class Selection : public testing::Test {
 protected:
  const Candidate software = working("vulkan:0", "llvmpipe", false);
  const Candidate too_old{"vulkan:1", "Radeon HD 7750", true, "it lacks 64-bit integers."};
  const Candidate faulty{"vulkan:2", "Arc A380", true, "",
                         []() -> std::unique_ptr<Device> { fail(ErrorKind::NoDevice, "it miscounts."); }};
  const Candidate polaris = working("vulkan:3", "Radeon RX 580", true);
  const Candidate navi = working("vulkan:4", "Radeon RX 6800", true);

  std::vector<Candidate> vulkan = {software, too_old, faulty, polaris, navi};
  Candidate cpu = working("cpu", "Ryzen 5", false);
  int vulkan_loads = 0;

  std::vector<std::string> opened(std::string_view selection) {
    const Sources sources{
        [&] {
          ++vulkan_loads;
          return vulkan;
        },
        [&] { return cpu; },
        [](unsigned lanes) { return working("interpreter:" + std::to_string(lanes), "", false); }};
    std::vector<std::string> ids;
    for (const auto& device : open_devices(selection, sources)) ids.push_back(device->properties().id);
    return ids;
  }

  std::string refused(std::string_view selection) {
    return test::refusal([&] { opened(selection); }, ErrorKind::NoDevice);
  }
};

TEST_F(Selection, DefaultIsEveryGpuThatOpensElseTheCpu) {
  EXPECT_THAT(opened(""), ElementsAre("vulkan:3", "vulkan:4"));
  vulkan = {software, too_old, faulty};
  EXPECT_THAT(opened(""), ElementsAre("cpu"));
  cpu.unusable = "it is not built.";
  EXPECT_THAT(refused(""), AllOf(HasSubstr("it is not built."), HasSubstr("it miscounts.")));
}

TEST_F(Selection, VulkanPrefersARealGpuAndNeverFallsBackToTheCpu) {
  EXPECT_THAT(opened("vulkan"), ElementsAre("vulkan:3"));
  vulkan = {software, too_old, faulty};
  EXPECT_THAT(opened("vulkan"), ElementsAre("vulkan:0"));
  vulkan = {too_old, faulty};
  EXPECT_THAT(refused("vulkan"), AllOf(HasSubstr("it lacks 64-bit integers."), HasSubstr("it miscounts.")));
}

TEST_F(Selection, HostDevicesDoNotLoadVulkan) {
  EXPECT_THAT(opened("CPU, interpreter,interpreter:64"),
              ElementsAre("cpu", "interpreter:32", "interpreter:64"));
  EXPECT_EQ(vulkan_loads, 0);
}

TEST_F(Selection, TakesIdsAndPartsOfNamesInOrder) {
  EXPECT_THAT(opened("rx 6800,vulkan:0,ryzen"), ElementsAre("vulkan:4", "vulkan:0", "cpu"));
  EXPECT_EQ(vulkan_loads, 1);
  EXPECT_THAT(refused("radeon"), HasSubstr("part of 3 devices' names"));
}

TEST_F(Selection, AnUnusableDeviceGivesItsReason) {
  EXPECT_THAT(refused("vulkan:1"), AllOf(HasSubstr("vulkan:1 is unusable"), HasSubstr("64-bit integers")));
  EXPECT_THAT(refused("cpu,arc"), AllOf(HasSubstr("vulkan:2 is unusable"), HasSubstr("it miscounts.")));
  EXPECT_THAT(refused("cpu,native"), HasSubstr("anywarp run --device native"));
}

TEST_F(Selection, AnUnknownDeviceListsWhatThereIs) {
  for (const std::string name :
       {"tpu", "vulkan:5", "vulkan:", "interpreter:", "interpreter:8x", "interpreter:-1", ",", " "}) {
    EXPECT_THAT(refused(name), AllOf(HasSubstr("no device \"" + name + "\""), HasSubstr("Radeon RX 580"),
                                     HasSubstr("Ryzen 5")));
  }
}

}  // namespace
}  // namespace anywarp::device
