# shellcheck shell=bash
# Sourced after setup.sh by the scripts that run Windows programs.

wine=/usr/lib/wine/wine64

# windows_wheels NAME REQUIREMENTS...: for Python 3.12 on Windows, into build/deps/windows_NAME.
windows_wheels() {
  local folder=${deps:?}/windows_$1
  shift
  grep -qsxF "$*" "$folder/installed" && return
  say "Installing $* for Windows"
  rm -rf "$folder"
  "${python:?}" -m pip install --quiet --no-compile --disable-pip-version-check --target "$folder" \
    --platform win_amd64 --python-version 3.12 --only-binary :all: "$@" >&2
  echo "$*" >"$folder/installed"
}

windows_python() { conda_install windows_python win-64 python=3.12; }

# start_wine PREFIX: with a display, without which Wine has no Vulkan. Both end with the script.
start_wine() {
  apt_install wine wine64 xvfb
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
