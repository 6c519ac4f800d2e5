"""seeds.py READER NVCC FOLDER: fills a fuzzer's corpus with small valid inputs."""

import re
import struct
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]
HEADER = ".version 8.7\n.target sm_89\n.address_size 64\n"
KERNEL = '__device__ int table[] = {1, 2}; extern "C" __global__ void k(int* out) { *out = table[*out]; }'


def windows_file(fatbin):
    """A DLL of one section, which also holds its imports."""
    imports = struct.pack("<5I20xQ8x", 0x1228, 0, 0, 0x1238, 0, 0x1243) + b"nvcuda.dll\0\0\0cuInit\0"
    start = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I4sHH12xHH", 0x40, b"PE", 0x8664, 2, 128, 0)
    start += struct.pack("<H118xII", 0x20B, 0x1200, 40)
    start += struct.pack("<8s4I16x", b".idata", len(imports), 0x1200, len(imports), 0x200)
    start += struct.pack("<8s4I16x", b".nv_fatb", len(fatbin), 0x2000, len(fatbin), 0x300)
    return (start.ljust(0x200, b"\0") + imports).ljust(0x300, b"\0") + fatbin


def containers(nvcc, folder):
    source = folder / "kernel.cu"
    source.write_text(KERNEL)
    for name, options in {
        "plain": "-fatbin --compress-mode none -arch=compute_80",
        "zstd": "-fatbin --compress-mode size",
        "lz4": "-fatbin --compress-mode speed",
        "cubin": "-cubin -lineinfo",
        "object": "-c",
        "separate": "-dc",
        "archive": "-lib",
        "shared": "-shared -cudart none -Xcompiler -fPIC -Xlinker -s,-z,noseparate-code,-rpath,/lib",
    }.items():
        subprocess.run([nvcc, *options.split(), source, "-o", folder / name], check=True)
    (folder / "windows").write_bytes(windows_file((folder / "plain").read_bytes()))


def ptx(nvcc, folder):
    """The PTX that the tests spell out, and each function of their CUDA sources that is short enough."""
    texts = [
        text
        for each in TESTS.rglob("*.cpp")
        for text in re.findall(r'R"\((.*?)\)"', each.read_text(), re.DOTALL)
    ]
    for source in (TESTS / "cuda").rglob("*.cu"):
        command = [nvcc, "-std=c++20", "-ptx", "-arch=compute_89", f"-I{TESTS}", source, "-o", "/dev/stdout"]
        module = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        texts += re.findall(r"^(?:\.visible )?\.entry .*?^}$", module, re.DOTALL | re.MULTILINE)[::3]
    for number, text in enumerate(each for each in texts if ";" in each and len(each) < 6000):
        (folder / f"{number}.ptx").write_text(text if ".version" in text else HEADER + text)


if __name__ == "__main__":
    {"container": containers, "ptx": ptx}[sys.argv[1]](sys.argv[2], Path(sys.argv[3]))
