# shellcheck shell=bash
# Sourced by the other scripts: installs what they need, and builds. A step that is already done costs nothing.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
mkdir -p "$build/deps"
deps=$(realpath "$build/deps")
python=$deps/python/bin/python
export PYTHONPYCACHEPREFIX=$build/pycache

# Standard output belongs to the results.
say() { echo "-- $*" >&2; }

die() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

apt_get() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@")
  if ((EUID == 0)); then "${command[@]}"; else sudo "${command[@]}"; fi >&2
}

apt_update() {
  [[ -v apt_is_current ]] || apt_get update
  apt_is_current=yes
}

are_installed() {
  local states
  states=$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>/dev/null) && ! grep -qvx installed <<<"$states"
}

apt_install() {
  command -v apt-get >/dev/null || die "this script suits Debian and Ubuntu; docs/building.md covers other systems"
  are_installed "$@" && return
  say "Installing $*"
  apt_update
  apt_get install -y --no-install-recommends -o Dpkg::Use-Pty=0 "$@"
}

# pip_install REQUIREMENT: into build/deps/python.
pip_install() {
  local record=$deps/python/installed
  grep -qsxF "$1" "$record" && return
  apt_install python3-venv ca-certificates
  say "Installing $1"
  [[ -x $deps/python/bin/pip ]] || /usr/bin/python3 -m venv "$deps/python"
  "$python" -m pip install --quiet --no-compile --disable-pip-version-check "$1" >&2
  echo "$1" >>"$record"
}

# conda_install NAME PLATFORM [--no-deps] SPECIFICATIONS...: from conda-forge, into build/deps/NAME.
conda_install() {
  local prefix=$deps/$1 platform=$2
  shift 2
  # The prefix is part of the record because packages are not relocatable.
  local record="$prefix $platform $*"
  grep -qsxF "$record" "$prefix/installed" && return
  say "Installing $*"
  rm -rf "$prefix"
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$prefix" --platform "$platform" \
      --override-channels --channel conda-forge "$@" >&2 || die "micromamba cannot install $*"
  else
    pip_install 'py-rattler>=0.28,<0.31'
    "$python" "$root/scripts/conda_install.py" "$prefix" "$platform" "$@"
  fi
  echo "$record" >"$prefix/installed"
}

# install_client FILE: what the file's "# conda:" and "# pip:" lines ask for, into an environment of its own
# under build/deps/clients; or, for a file with an "# apt:" line, those packages and the system's Python. A "# peer:"
# line gets a second environment, whose name ends in _peer. "# as: NAME" shares that client's.
# Sets `client_python`, which can import the files of tests/clients.
install_client() {
  local file=$1 name packages requirements
  [[ -f $file ]] || die "there is no client $file"
  export PYTHONPATH=$root/tests/clients
  name=$(sed -n 's/^# as: //p' "$file")
  [[ -z $name ]] || file=$root/tests/clients/$name.py
  read -ra packages <<<"$(sed -n 's/^# apt://p' "$file")"
  if ((${#packages[@]})); then
    apt_install "${packages[@]}"
    client_python=/usr/bin/python3
    return
  fi
  name=clients/$(basename "$file" .py)
  read -ra packages <<<"$(sed -n 's/^# conda://p' "$file")"
  read -ra requirements <<<"$(sed -n 's/^# pip://p' "$file")"
  CONDA_OVERRIDE_CUDA=13.0 conda_install "$name" linux-64 "${packages[@]}"
  read -ra packages <<<"$(sed -n 's/^# peer://p' "$file")"
  ((${#packages[@]} == 0)) || conda_install "${name}_peer" linux-64 "${packages[@]}"
  client_python=$deps/$name/bin/python
  ((${#requirements[@]} == 0)) || "$client_python" -m pip install --quiet --no-compile \
    --disable-pip-version-check --root-user-action=ignore "${requirements[@]}" >&2
}

# Sets `llvm` to the newest version that the system offers.
choose_llvm() {
  local record=$deps/llvm-version
  if [[ -s $record ]]; then
    llvm=$(<"$record")
    return
  fi
  for llvm in 22 21 20 19; do
    are_installed "llvm-$llvm-dev" || apt_update
    if apt-cache show "llvm-$llvm-dev" 2>/dev/null | grep ^Version >/dev/null; then
      echo "$llvm" >"$record"
      return
    fi
  done
  die "apt offers none of LLVM 19 to 22; enable the system's updates and security sources"
}

# Sets `nvcc`. The driver implements the headers of CUDA 13.0, so another toolkit will not do.
choose_nvcc() {
  for nvcc in "$(command -v nvcc || true)" /usr/local/cuda/bin/nvcc; do
    [[ $("$nvcc" --version 2>/dev/null) == *"release 13.0,"* ]] || continue
    # The tests need the run-time compilers too.
    [[ -f ${nvcc%/*}/../include/nvrtc.h && -f ${nvcc%/*}/../include/nvJitLink.h ]] && return
  done
  conda_install cuda linux-64 cuda-version=13.0 cuda-nvcc-impl cuda-profiler-api cuda-nvrtc-dev \
    libnvjitlink-dev
  nvcc=$deps/cuda/bin/nvcc
}

# offer_device DEVICE: if it may mean Vulkan, adds a software driver that is new enough to the system's drivers.
offer_device() {
  [[ $1 == *vulkan* || $1 == *llvmpipe* ]] || return 0
  export VK_ADD_DRIVER_FILES=$deps/lavapipe/share/vulkan/icd.d/lvp_icd.x86_64.json
}

# configure PRESET FOLDER OPTIONS...: again only if the presets or the options have changed.
configure() {
  local preset=$1 folder=$2 record
  set -- "-DANYWARP_NVCC=$nvcc" "${@:3}"
  # A newer compiler's new warnings must not stop a user's build.
  [[ $(g++ -dumpversion) == 12 ]] || set -- "$@" -DANYWARP_WERROR=OFF
  record="$(cksum <"$root/CMakePresets.json") $*"
  [[ -f $folder/build.ninja ]] && grep -qsxF -- "$record" "$folder/configured" && return
  cmake -S "$root" --preset "$preset" --log-level=WARNING "$@" >/dev/null
  echo "$record" >"$folder/configured"
}

# compile FOLDER TARGETS...
compile() { ninja -C "$1" -j "$(nproc)" "${@:2}" >&2; }

# The GLSL twins of the benchmarks, into build/bench/twins.
compile_twins() {
  local twin
  conda_install glslang linux-64 glslang=16
  mkdir -p "$build/bench/twins"
  for twin in "$root"/bench/vulkan/twins/*.comp; do
    "$deps/glslang/bin/glslang" --quiet --target-env vulkan1.2 "$twin" -o "$build/bench/twins/$(basename "$twin" .comp).spv"
  done
}

set_up() {
  apt_install g++ cmake ninja-build ccache mold pkg-config libfmt-dev nlohmann-json3-dev libcli11-dev \
    libxxhash-dev libabsl-dev liblz4-dev libzstd-dev zlib1g-dev libgtest-dev libgmock-dev libmpfr-dev libstb-dev libeigen3-dev libdnnl-dev \
    ocl-icd-opencl-dev opencl-clhpp-headers libvulkan1 mesa-vulkan-drivers python3
  choose_llvm
  apt_install "llvm-$llvm-dev" "clang-$llvm"
  conda_install headers linux-64 libvulkan-headers=1.4.341 spirv-headers=1.4.350 vulkan-memory-allocator=3.3
  conda_install lavapipe linux-64 mesa-lavapipe=26.2 spirv-tools
  conda_install maths linux-64 --no-deps 'openblas=0.3.34=pthreads*' 'libopenblas=0.3.34=pthreads*' \
    libcublas-dev=13.1.0.3 libcufft-dev=12.0.0.61 libcurand-dev=10.4.0.35 libcusparse-dev=12.6.3.3 \
    libcusolver-dev=12.0.4.66 libcudnn-dev=9.17.0.29 'scipy=1.16.*=py312*'
  pip_install 'numpy>=2,<3'
  choose_nvcc
  configure default "$build" "-DLLVM_DIR=/usr/lib/llvm-$llvm/lib/cmake/llvm" "-DANYWARP_MATHS_ROOT=$deps/maths"
}

set_up_windows() {
  set_up
  apt_install g++-mingw-w64-x86-64-posix "lld-$llvm"
  conda_install windows win-64 zstd=1.5 lz4-c=1.10 'libopenblas=0.3.31=pthreads*'
  conda_install cupti linux-64 --no-deps cuda-cupti-dev=13.1.115
  # The system's header-only libraries serve Windows too, but not from /usr/include, where glibc's headers are.
  mkdir -p "$deps/portable/include"
  ln -sf -t "$deps/portable/include" /usr/include/{absl,fmt,nlohmann,CLI,xxhash.h}
}
