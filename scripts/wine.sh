# shellcheck shell=bash
# Sourced after setup.sh by the scripts that run Windows programs.

wine=/usr/lib/wine/wine64
windows=${root:?}/build-windows

# windows_wheels NAME REQUIREMENTS...: for Python 3.12 on Windows, into build/deps/windows_NAME.
windows_wheels() {
  local folder=${deps:?}/windows_$1
  shift
  grep -qsxF "$*" "$folder/installed" && return
  say "Installing $* for Windows"
  rm -rf "$folder"
  "${python:?}" -m pip install --quiet --no-compile --disable-pip-version-check --target "$folder" \
    --platform win_amd64 --python-version 3.12 --ignore-requires-python --only-binary :all: "$@" >&2
  echo "$*" >"$folder/installed"
}

windows_python() {
  conda_install windows_python win-64 python=3.12
  # Wine 8 aborts in this optional module.
  rm -f "$deps/windows_python/DLLs/_wmi.pyd"
}

set_up_for_wine() {
  set_up_windows
  apt_install wine wine64 xvfb
  windows_wheels runtimes nvidia-cuda-runtime==13.0.96 nvidia-cuda-runtime-cu12==12.9.79
  export WINEPATH="Z:$deps/windows_runtimes/nvidia/cu13/bin/x86_64;Z:$deps/windows_runtimes/nvidia/cuda_runtime/bin"
}

# Unoptimised, in a folder of its own.
compile_quickly() {
  windows=${build:?}/windows-quick
  configure windows "$windows" -B "$windows" -DANYWARP_TESTS=ON -DCMAKE_BUILD_TYPE=None
  compile "$windows" quick_tests
}

configure_for_wine() { configure windows "$windows" -DANYWARP_TESTS=ON "-DANYWARP_LLVM_DLLS=${LLVM_C_DLL-}"; }

# run_client NAME DEVICE OPTIONS...: a file of tests/clients, on the Windows wheels of what its "# pip:" line asks for.
run_client() {
  local requirements
  read -ra requirements <<<"$(sed -n 's/^# pip://p' "$root/tests/clients/$1.py")"
  windows_wheels "$1/Python312/site-packages" "${requirements[@]}"
  unset CUDA_HOME CUDA_PATH
  offer_device "$2"
  # NumPy needs Microsoft's C library in place of Wine's.
  PYTHONUSERBASE=Z:$deps/windows_$1 PYTHONPATH=Z:$root/tests/clients WINEDLLOVERRIDES='winedbg.exe=d;ucrtbase=n,b' \
    "$wine" "$windows/bin/anywarp.exe" run --device "$2" -- "$deps/windows_python/python.exe" -m unittest --verbose "$1" "${@:3}"
}

# start_wine PREFIX: with a display, without which Wine has no Vulkan. Both end with the script.
start_wine() {
  export WINEPREFIX=$1 WINEDEBUG=-all
  local number
  exec {number}< <(exec Xvfb -displayfd 1 -nolisten tcp -noreset 2>/dev/null)
  # shellcheck disable=SC2064 # The process is known now.
  trap "/usr/lib/wine/wineserver64 --kill || true; kill $!" EXIT
  read -ru "$number" DISPLAY || die "Xvfb does not start"
  export DISPLAY=:$DISPLAY
  mkdir -p "$WINEPREFIX"
  /usr/lib/wine/wineserver64 --persistent >/dev/null 2>&1
  # Wine's own services start now, since they would hold the streams of the first program open.
  WINEDLLOVERRIDES='mscoree=;mshtml=' "$wine" wineboot >/dev/null 2>&1
}
