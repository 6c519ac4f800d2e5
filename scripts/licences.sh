# shellcheck shell=bash
# Sourced after setup.sh by the scripts that make packages.

# gather_licences FOLDER SOURCES...: of what every package links in, and of SOURCES. One is a Debian package, or
# ENVIRONMENT/NAME for a package of conda's under build/deps.
gather_licences() {
  local folder=$1 source record unpacked
  rm -rf "$folder"
  mkdir -p "$folder"
  for source in libfmt-dev nlohmann-json3-dev libcli11-dev libxxhash-dev libabsl-dev libeigen3-dev maths/scipy \
    headers/vulkan-memory-allocator "${@:2}"; do
    if [[ $source != */* ]]; then
      cp "/usr/share/doc/$source/copyright" "$folder/${source%-dev}"
      continue
    fi
    record=("${deps:?}/${source%/*}/conda-meta/${source#*/}"-[0-9]*.json)
    unpacked=$(python3 -c 'import json, sys; print(json.load(sys.stdin)["extracted_package_dir"])' <"${record[0]}")
    cp -r "$unpacked/info/licenses" "$folder/${source#*/}" ||
      die "conda's cache no longer holds ${source#*/}; delete $deps/${source%/*} to install it again"
  done
}
