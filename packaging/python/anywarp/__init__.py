"""Runs CUDA programs on any Vulkan GPU, or on the CPU.

Where Python cannot be started by `anywarp run`, as in a notebook, call `activate()` before importing anything
that uses CUDA.
"""

import atexit
import ctypes
import importlib.metadata
import os
import shutil
import site
import subprocess
import sys
import tempfile
from pathlib import Path

__all__ = ["activate"]

_DRIVER = "libcuda.so.1"


def _command() -> Path:
    files = importlib.metadata.files("anywarp") or []
    return next(Path(each.locate()).resolve() for each in files if each.parts[-2:] == ("bin", "anywarp"))


def _loaded(soname: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(soname, os.RTLD_NOLOAD)
    except OSError:
        return None


def _environment_of_run(device: str | None) -> dict[str, str]:
    command = [str(_command()), "run", *(["--device", device] if device else []), "--", "env", "-0"]
    result = subprocess.run(command, capture_output=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(os.fsdecode(result.stderr).strip())
    return dict(each.partition("=")[::2] for each in os.fsdecode(result.stdout).split("\0") if each)


def _find_compiler(soname: str) -> Path | None:
    packages = [Path(each) for each in (*site.getsitepackages(), site.getusersitepackages())]
    folders = [folder for each in packages for folder in sorted(each.glob("nvidia/*/lib"))]
    folders += [Path(sys.prefix, "lib"), Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"), "lib64")]
    return next((each / soname for each in folders if (each / soname).exists()), None)


def _wrap_compilers(wrappers: Path) -> None:
    """A wrapper looks beside itself for its compiler. NVRTC asks for its built-ins by name alone."""
    links = Path(tempfile.mkdtemp(prefix="anywarp-"))
    owner = os.getpid()

    @atexit.register
    def remove_links() -> None:
        if os.getpid() == owner:  # And not a fork.
            shutil.rmtree(links, ignore_errors=True)

    for wrapper in wrappers.iterdir():
        if compiler := _find_compiler(wrapper.name):
            folder = Path(tempfile.mkdtemp(dir=links))
            for part in compiler.parent.glob("libnvrtc-builtins.so.*"):
                ctypes.CDLL(str(part))
            (folder / f"anywarp-wrapped-{wrapper.name}").symlink_to(compiler)
            (folder / wrapper.name).symlink_to(wrapper)
            ctypes.CDLL(str(folder / wrapper.name))


def activate(device: str | None = None) -> None:
    """Makes this process and its children use anywarp. `device` is as for `anywarp run --device`.

    Raises RuntimeError if the device is unusable, or if it is too late.
    """
    folder = _command().parent.parent / "lib/anywarp"
    if driver := _loaded(_DRIVER):
        if hasattr(driver, "anywarp_absent_functions") and device in (None, os.environ.get("ANYWARP_DEVICE")):
            return
        raise RuntimeError(
            "a CUDA driver is loaded already. Restart Python, and call anywarp.activate() first."
        )
    libraries = [folder / _DRIVER, *sorted(folder.glob("lib*.so.*"))]
    if device != "native" and (early := [each.name for each in libraries if _loaded(each.name)]):
        raise RuntimeError(
            f"NVIDIA's {early[0]} is loaded already. Restart Python, and call anywarp.activate() first."
        )
    os.environ.update(_environment_of_run(device))
    if os.environ.get("ANYWARP_DEVICE") == "native":
        return
    # The loader answers a later request for one of these names with what it has already.
    for library in libraries:
        ctypes.CDLL(str(library))
    _wrap_compilers(folder / "compilers")
