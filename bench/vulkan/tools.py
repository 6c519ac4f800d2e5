"""The compilers: nvcc and clang from source, anywarp from PTX, and RADV from SPIR-V."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from runner.workload import Shape

HERE = Path(__file__).resolve().parent
KERNELS = HERE.parent / "kernels"
CLANG_NAMES = {"polaris10": "gfx803", "navi21": "gfx1030"}
# ROCm's maths, with HIP's default options. Debian's is too old for clang to link it by itself.
DEVICE_LIBRARY = [
    "ocml",
    "oclc_correctly_rounded_sqrt_on",
    "oclc_daz_opt_off",
    "oclc_finite_only_off",
    "oclc_unsafe_math_off",
]


@dataclass
class Code:
    instructions: int
    spills: int
    seconds: float = 0


def run(*command: object, **variables: str) -> str:
    """Its standard output and its standard error."""
    words = [str(word) for word in command]
    # Each line written to a pipe would wake this process, at the expense of the one that is being timed.
    with open(os.memfd_create("output"), "w+") as output:
        done = subprocess.run(words, stdout=output, stderr=output, env=os.environ | variables, check=False)
        output.seek(0)
        text = output.read()
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(words)} failed:\n{text}")
    return text


def total(text: str, label: str) -> int:
    """The sum of the numbers on the lines "LABEL: NUMBER"."""
    numbers = re.findall(rf"^\s*{label}: +(\d+)", text, re.MULTILINE)
    if not numbers:
        raise SystemExit(f"the compiler did not report {label}")
    return sum(map(int, numbers))


@dataclass
class Tools:
    """Each step leaves its output beside its input, for reading."""

    build: Path
    nvcc: str
    clang: str

    def ptx(self, source: Path) -> Path:
        output = source.with_suffix(".ptx")
        if not output.exists():
            run(self.nvcc, "-ptx", source, "-o", output)
        return output

    def spirv(self, ptx: Path, kernel: str, block: Shape, chip: str, debug: str = "") -> tuple[Path, str]:
        """The module, and anywarp's log."""
        output = ptx.with_name(f"{kernel}.{chip}{debug and '.'}{debug}.spv")
        options = ["-k", kernel, "-b", f"{block[0]},{block[1]}", "-t", chip, "-e", "spirv", "-o", output]
        switches = ",".join(filter(None, [os.environ.get("ANYWARP_DEBUG"), debug]))
        command = [self.build / "bin/anywarp", "compile", ptx, *options]
        return output, run(*command, ANYWARP_DEBUG=switches, ANYWARP_LOG="info")

    def radv(self, spirv: Path, chip: str) -> Code:
        variables = {"RADV_FORCE_FAMILY": chip, "RADV_DEBUG": "nocache"}
        text = run(self.build / "bench/driver_compile", spirv, **variables)
        spirv.with_suffix(".s").write_text(text)
        instructions, spills = total(text, "Instructions"), total(text, "Spilled [SV]GPRs")
        return Code(instructions, spills, total(text, "Nanoseconds") / 1e9)

    def native(self, source: Path, chip: str) -> dict[str, Code]:
        """By kernel."""
        output = source.with_name(f"clang.{chip}.s")
        if not output.exists():
            library = next(Path("/usr/lib").glob("*/amdgcn/bitcode"))
            options = ["-x", "hip", "--cuda-device-only", "-nogpuinc", "-nogpulib"]
            options += [f"--offload-arch={CLANG_NAMES[chip]}", "-include", str(HERE / "hip_prelude.h")]
            for part in [*DEVICE_LIBRARY, f"oclc_isa_version_{CLANG_NAMES[chip].removeprefix('gfx')}"]:
                options += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", f"{library}/{part}.bc"]
            run(self.clang, *options, "-O3", "-S", source, "-o", output)
        text = output.read_text()
        codes = {}
        for record in re.split(r"^  - \.", text.partition("amdhsa.kernels:")[2], flags=re.MULTILINE)[1:]:
            kernel = re.findall(r"^    \.name: +(\w+)", record, re.MULTILINE)[0]
            body = text.partition(f"\n{kernel}:")[2].partition("\n\t.section")[0]
            instructions = len(re.findall(r"^\t[a-z]", body, re.MULTILINE))
            codes[kernel] = Code(instructions, total(record, r"\.[sv]gpr_spill_count"))
        return codes
