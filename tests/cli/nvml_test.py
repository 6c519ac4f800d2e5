"""libnvidia-ml, against the driver. It runs under `anywarp run`, with the first of two devices hidden."""

import ctypes as c
import os
import subprocess
import sys
import unittest

UNINITIALIZED, INVALID_ARGUMENT, NOT_SUPPORTED, NOT_FOUND, INSUFFICIENT_SIZE, DRIVER_NOT_LOADED = (
    1,
    2,
    3,
    6,
    7,
    9,
)

# No such file exists: only the redirection can load it.
nvml = c.CDLL("/nowhere/libnvidia-ml.so.1")
cuda = c.CDLL("libcuda.so.1")


class Nvml(unittest.TestCase):
    def setUp(self) -> None:
        self.assertEqual(nvml.nvmlInit_v2(), 0)
        self.addCleanup(nvml.nvmlShutdown)
        self.device = c.c_void_p()
        self.assertEqual(nvml.nvmlDeviceGetHandleByIndex_v2(1, c.byref(self.device)), 0)

    def start_cuda(self) -> None:
        context = c.c_void_p()
        self.assertEqual(cuda.cuInit(0), 0)
        cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0)
        cuda.cuCtxSetCurrent(context)

    def in_new_process(self, script: str, **variables: str) -> str:
        script = "import ctypes as c, os; nvml = c.CDLL('libnvidia-ml.so.1')\n" + script
        command = [sys.executable, "-c", script]
        return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True).stdout

    def test_lists_hidden_devices_too(self) -> None:
        count = c.c_uint()
        nvml.nvmlDeviceGetCount_v2(c.byref(count))
        self.assertEqual(count.value, 2)

    def test_names_the_device_as_the_driver_does(self) -> None:
        self.start_cuda()
        ours, drivers, found = c.create_string_buffer(96), c.create_string_buffer(96), c.c_void_p()
        nvml.nvmlDeviceGetName(self.device, ours, 96)
        cuda.cuDeviceGetName(drivers, 96, 0)
        self.assertEqual(ours.value, drivers.value)

        nvml.nvmlDeviceGetUUID(self.device, ours, 96)
        cuda.cuDeviceGetUuid_v2(drivers, 0)
        self.assertEqual(ours.value.replace(b"-", b"").decode(), "GPU" + drivers.raw[:16].hex())
        nvml.nvmlDeviceGetHandleByUUID(ours, c.byref(found))
        self.assertEqual(found.value, self.device.value)

        nvml.nvmlDeviceGetPciInfo_v3(self.device, ours)
        cuda.cuDeviceGetPCIBusId(drivers, 96, 0)
        self.assertEqual(ours.value, drivers.value)
        self.assertEqual(nvml.nvmlDeviceGetHandleByPciBusId_v2(ours.raw[36:], c.byref(found)), 0)
        self.assertEqual(found.value, self.device.value)

    def test_memory_follows_allocations(self) -> None:
        self.start_cuda()
        before, after, total = (c.c_uint64 * 3)(), (c.c_uint64 * 3)(), c.c_size_t()
        nvml.nvmlDeviceGetMemoryInfo(self.device, before)
        cuda.cuMemAlloc_v2(c.byref(c.c_void_p()), c.c_size_t(1 << 20))
        nvml.nvmlDeviceGetMemoryInfo(self.device, after)
        cuda.cuDeviceTotalMem_v2(c.byref(total), 0)
        self.assertEqual(list(after), [total.value, before[1] - (1 << 20), before[2] + (1 << 20)])

    def test_refusals(self) -> None:
        output = c.create_string_buffer(96)
        self.assertEqual(nvml.nvmlDeviceGetHandleByIndex_v2(2, output), INVALID_ARGUMENT)
        self.assertEqual(nvml.nvmlDeviceGetName(None, output, 96), INVALID_ARGUMENT)
        self.assertEqual(nvml.nvmlDeviceGetMemoryInfo(self.device, None), INVALID_ARGUMENT)
        self.assertEqual(nvml.nvmlDeviceGetUUID(self.device, output, 40), INSUFFICIENT_SIZE)
        self.assertEqual(nvml.nvmlDeviceGetHandleByUUID(b"GPU-0", output), NOT_FOUND)
        self.assertEqual(nvml.nvmlDeviceGetTemperature(self.device, 0, output), NOT_SUPPORTED)
        nvml.nvmlShutdown()
        self.assertEqual(nvml.nvmlDeviceGetCount_v2(output), UNINITIALIZED)
        self.assertEqual(nvml.nvmlShutdown(), UNINITIALIZED)

    def test_a_child_may_still_start_cuda(self) -> None:
        script = "nvml.nvmlInit_v2()\nif os.fork() == 0: print(c.CDLL('libcuda.so.1').cuInit(0))"
        self.assertEqual(self.in_new_process(script), "0\n")

    def test_no_device(self) -> None:
        output = self.in_new_process("print(nvml.nvmlInit_v2())", ANYWARP_DEVICE="tpu")
        self.assertEqual(output, f"{DRIVER_NOT_LOADED}\n")


if __name__ == "__main__":
    unittest.main()
