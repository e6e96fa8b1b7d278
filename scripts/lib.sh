# Shared by the scripts in this folder: finding or installing what they need, and building.
# shellcheck shell=bash

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${GPUWHY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gpuwhy}
CONDA_TOOLS=$CACHE/toolchain
export GPUWHY_ISAL=$CACHE/isal
export CCACHE_DIR=${CCACHE_DIR:-$CACHE/ccache} CCACHE_BASEDIR=$ROOT
export CCACHE_SLOPPINESS=pch_defines,time_macros # or nothing that uses a precompiled header is cached

# One line per need: its group, how to tell that it is there, its Debian package, its conda-forge one.
# A need with "-" there is optional: only apt is tried, and the tests that use it skip without it.
NEEDS='
build compiler                  g++                 cxx-compiler
build program:cmake             cmake               cmake
build program:ninja             ninja-build         ninja
build header:CLI/CLI.hpp        libcli11-dev        cli11
build header:fmt/format.h       libfmt-dev          fmt
build header:nlohmann/json.hpp  nlohmann-json3-dev  nlohmann_json
build header:tl/expected.hpp    libexpected-dev     cpp-expected
build header:utf8cpp/utf8.h     libutfcpp-dev       utfcpp
build header:zstd.h             libzstd-dev         zstd
build header:lz4.h              liblz4-dev          lz4-c
build header:zlib.h             zlib1g-dev          zlib
build header:re2/re2.h          libre2-dev          re2
build header:toml++/toml.h      libtomlplusplus-dev tomlplusplus
build header:yaml-cpp/yaml.h    libyaml-cpp-dev     yaml-cpp
build program:pkg-config        pkg-config          pkg-config
test  header:gtest/gtest.h      libgtest-dev        gtest
test  python                    python3-venv        python
test  program:cc                gcc                 c-compiler
test  program:cmark-gfm         cmark-gfm           -
real  program:systemd-analyze   systemd             -
real  program:llvm-objdump-22   llvm-22             llvm-tools=22
real  program:rsync             rsync               rsync
real  program:zstd              zstd                zstd
real  program:git               git                 git
real  program:unsquashfs        squashfs-tools      squashfs-tools
real  program:umoci             umoci               -
real  program:skopeo            skopeo              -
real  program:docker-registry   docker-registry     -
real  program:slurmd            slurm-wlm           -
real  program:munged            munge               -
real  program:ip                iproute2            -
real  program:pdsh              pdsh                -
real  program:clush             clustershell        -
real  program:chromium          chromium            -
real  program:zsh               zsh                 -
real  program:fish              fish                -
real  program:groff             groff-base          -
real  program:man               man-db              -
real  file:/usr/share/bash-completion/bash_completion bash-completion -
nasm  program:nasm              nasm                -
nasm  program:make              make                -
nasm  program:dpkg-source       dpkg-dev            -
isal  header:isa-l/igzip_lib.h  libisal-dev         isa-l
cache program:ccache            ccache              ccache
ci    program:clang-format-22   clang-format-22     clang-format-22
ci    program:clang-tidy-22     clang-tidy-22       clang-tools=22
ci    program:shellcheck        shellcheck          shellcheck
pack  python                    python3-venv        python
pack  program:strip             binutils            binutils
pack  program:dpkg-deb          dpkg                -
cross program:aarch64-linux-gnu-g++ g++-aarch64-linux-gnu -
cross program:qemu-aarch64      qemu-user           -
mingw program:x86_64-w64-mingw32-g++-posix g++-mingw-w64-x86-64-posix -
mingw file:/usr/x86_64-w64-mingw32/lib/libz.a libz-mingw-w64-dev -
mingw file:/usr/src/googletest/googletest/src googletest -
mingw file:/usr/share/unicode/CaseFolding.txt unicode-data -
mingw file:/usr/lib/python3/dist-packages/six.py python3-six -
mingw program:dpkg-source       dpkg-dev            -
wine  program:wine              wine                -
wine  file:/usr/lib/wine/wine64 wine64              -
fuzz  program:clang++-22        clang-22            -
fuzz  file:/usr/lib/llvm-22/lib/clang/22/include/fuzzer libclang-rt-22-dev -
bench program:unzip             unzip               unzip
bench program:time              time                time
'
# What those packages would leave listening. The tests start private copies.
SERVICES=(slurmctld slurmd munge docker-registry)

say() { printf '%s\n' "$*" >&2; }

compiles() { "${CXX:-c++}" -std=c++20 ${CONDA_INCLUDE:+-isystem "$CONDA_INCLUDE"} "$1" -x c++ - >/dev/null 2>&1; }

is_present() {
  case $1 in
    compiler) printf '#include <ranges>\n#if !__clang__ && __GNUC__ < 12\n#error\n#endif\n' | compiles -E ;;
    header:*) printf '#if !__has_include(<%s>)\n#error\n#endif\n' "${1#*:}" | compiles -E ;;
    file:*) [[ -e ${1#*:} ]] ;;
    program:*) PATH=$PATH:/usr/sbin:/sbin type -P "${1#*:}" >/dev/null ;;
    python) python3 -c 'import sys, venv, ensurepip; sys.exit(sys.version_info < (3, 9))' 2>/dev/null ;;
  esac
}

# packages_for debian|conda|optional missing|all GROUP...
packages_for() {
  local kind=$1 which=$2 group probe debian conda
  shift 2
  while read -r group probe debian conda; do
    [[ -n $group && " $* " == *" $group "* ]] || continue
    if [[ $conda == - ]]; then [[ $kind == optional ]]; else [[ $kind != optional ]]; fi || continue
    if [[ $which == missing ]] && is_present "$probe"; then continue; fi
    if [[ $kind == conda ]]; then echo "$conda"; else echo "$debian"; fi
  done <<<"$NEEDS"
}

as_root() {
  if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi
}

can_use_apt() {
  command -v apt-get >/dev/null || return 1
  [[ $(id -u) == 0 ]] && return
  command -v sudo >/dev/null || return 1
  sudo -n true 2>/dev/null || { [[ -t 0 ]] && say "sudo is needed to install: $*" && sudo -v; }
}

# Runs a command that installs packages, so that their services start neither now nor at the next boot.
without_services() (
  local policy=/usr/sbin/policy-rc.d service new=() status=0
  for service in "${SERVICES[@]}"; do
    [[ -e /lib/systemd/system/$service.service ]] || new+=("$service.service")
  done
  if [[ ! -e $policy && ! -L $policy ]]; then
    trap 'as_root rm -f /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
    as_root chmod 755 "$policy"
  fi
  "$@" || status=$?
  for service in "${new[@]}"; do
    if [[ -e /lib/systemd/system/$service ]] && command -v systemctl >/dev/null; then
      as_root systemctl --quiet disable "$service" >/dev/null 2>&1 || say "Could not disable $service."
    fi
  done
  return "$status"
)

install_with_apt() {
  local offered
  can_use_apt "$@" || return 1
  say "Installing with apt: $*"
  as_root apt-get update -qq >&2 || true # one broken source need not stop the install
  # One name that this distribution lacks would stop them all.
  mapfile -t offered < <(LC_ALL=C apt-cache policy "$@" |
    awk '/^[^ ]/ { name = substr($1, 1, length($1) - 1) } /Candidate: [0-9]/ { print name }')
  ((${#offered[@]} > 0)) || return 1
  without_services as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq -o DPkg::Lock::Timeout=300 --no-install-recommends "${offered[@]}" >/dev/null
}

conda_program() {
  command -v "${MAMBA_EXE:-micromamba}" || command -v mamba || command -v "${CONDA_EXE:-conda}"
}

use_conda_tools() {
  local triplet
  triplet=$(uname -m)-conda-linux-gnu
  export PATH=$CONDA_TOOLS/bin:$PATH CMAKE_PREFIX_PATH=$CONDA_TOOLS
  export CXX=$CONDA_TOOLS/bin/$triplet-g++ CC=$CONDA_TOOLS/bin/$triplet-gcc
  export PKG_CONFIG_PATH=$CONDA_TOOLS/lib/pkgconfig
  export LDFLAGS="-Wl,-rpath,$CONDA_TOOLS/lib"
  CONDA_INCLUDE=$CONDA_TOOLS/include
}

# Everything comes from conda-forge, as its compiler does not use the system's headers.
install_with_conda() {
  local conda verb=create packages
  conda=$(conda_program) || return 1
  [[ -d $CONDA_TOOLS/conda-meta ]] && verb=install
  mapfile -t packages < <(packages_for conda all "$@")
  say "Installing from conda-forge into $CONDA_TOOLS: ${packages[*]}"
  MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$CACHE/mamba} \
    "$conda" "$verb" -q -y -p "$CONDA_TOOLS" --override-channels -c conda-forge "${packages[@]}" >&2 || return 1
  use_conda_tools
}

need_optional() {
  local missing
  mapfile -t missing < <(packages_for optional missing "$@")
  ((${#missing[@]} == 0)) && return
  [[ ${GPUWHY_SETUP:-} == conda ]] || install_with_apt "${missing[@]}" || true
  mapfile -t missing < <(packages_for optional missing "$@")
  ((${#missing[@]} == 0)) || say "Going on without these Debian packages; tests that use them skip: ${missing[*]}"
}

need_required() {
  local missing
  [[ -d $CONDA_TOOLS/conda-meta ]] && use_conda_tools
  mapfile -t missing < <(packages_for debian missing "$@")
  ((${#missing[@]} == 0)) && return
  if [[ -z ${CONDA_INCLUDE:-} && ${GPUWHY_SETUP:-} != conda ]] && install_with_apt "${missing[@]}"; then
    [[ -z $(packages_for debian missing "$@") ]] && return
  fi
  install_with_conda "$@" && [[ -z $(packages_for debian missing "$@") ]] && return
  say "Some of what this needs is missing, and neither apt (as root) nor conda could install it."
  say "  Debian and Ubuntu:  sudo apt-get install $(packages_for debian missing "$@" | xargs)"
  say "  Without root:       install micromamba, mamba or conda, and run this again"
  say "  Elsewhere:          install your distribution's packages for those. GCC must be 12 or later."
  exit 2
}

# need GROUP...: installs what is missing, or says what to install and exits.
need() {
  need_required "$@"
  need_optional "$@"
}

# Makes $CACHE/tools, a venv with the Python tools in tests/requirements.txt, and puts it on PATH.
need_python_tools() {
  local tools=$CACHE/tools
  if ! cmp -s "$ROOT/tests/requirements.txt" "$tools/requirements.txt" || ! "$tools/bin/python" -c '' 2>/dev/null; then
    say "Installing the Python test tools into $tools"
    python3 -m venv --clear "$tools"
    "$tools/bin/pip" install -q -r "$ROOT/tests/requirements.txt"
    cp "$ROOT/tests/requirements.txt" "$tools/"
  fi
  export PATH=$tools/bin:$PATH
}

# unpack_debian_sources NAME...: into folders of those names, here. They come from the release's main
# archive, and the system's own apt gains no source list.
unpack_debian_sources() {
  local apt name
  mkdir -p lists/partial sources
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Identifier: Packages' 'Label: Debian' | sort -u >sources/own.list
  apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD/sources"
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update && "${apt[@]}" source --download-only "$@" || return 1
  for name in "$@"; do dpkg-source --no-check -x "${name}"_*.dsc "$name" >/dev/null || return 1; done
}

make_isal() (
  local work
  work=$(mktemp -d) && cd "$work" || return 1
  trap 'rm -rf "$work"' EXIT
  unpack_debian_sources libisal &&
    make -s -C libisal -f Makefile.unx -j "$(nproc)" lib units='crc igzip' DEBUG= >/dev/null 2>&1 &&
    install -D -m 644 -t "$GPUWHY_ISAL/include/isa-l" libisal/include/{igzip_lib,types}.h &&
    install -D -m 644 libisal/bin/isa-l.a "$GPUWHY_ISAL/lib/libisal.a"
)

# ISA-L, which is optional. Debian packages it only as a shared library, so an archive is built from
# its source package.
need_isal() {
  [[ -e $GPUWHY_ISAL/lib/libisal.a || $(uname -m) != x86_64 ]] && return
  if [[ -n ${CONDA_INCLUDE:-} ]]; then
    [[ -z $(packages_for conda missing isal) ]] || install_with_conda isal
  else
    need_optional nasm
    [[ -z $(packages_for optional missing nasm) ]] && say "Building ISA-L into $GPUWHY_ISAL" && make_isal
  fi || say "Going on without ISA-L: wheels and images will take about twice as long to read."
}

# build PRESET TARGET [CMAKE_OPTION...]: shows progress on a terminal, and otherwise only failures.
build() {
  local preset=$1 target=$2 output
  shift 2
  command -v ccache >/dev/null && set -- "$@" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
  output=$(cd "$ROOT" && cmake --preset "$preset" "$@" 2>&1) || { say "$output"; exit 2; }
  if [[ -t 2 ]]; then
    (cd "$ROOT" && cmake --build --preset "$preset" --target "$target" >&2) || exit 2
  else
    output=$(cd "$ROOT" && cmake --build --preset "$preset" --target "$target" 2>&1) || { say "$output"; exit 2; }
  fi
}

# Installs a cross compiler and qemu-user, and unpacks Debian's arm64 libraries into the cache. The
# system's own apt gains no architecture.
need_aarch64() {
  local libraries apt
  export GPUWHY_SYSROOT=$CACHE/aarch64
  need build cross
  if [[ -n ${CONDA_INCLUDE:-}$(packages_for optional missing cross) ]]; then
    say "Building for aarch64 needs Debian or Ubuntu, with: $(packages_for optional all cross | xargs)"
    exit 2
  fi
  mapfile -t libraries < <(packages_for debian all build test | grep -- '-dev$')
  [[ $(cat "$GPUWHY_SYSROOT/.complete" 2>/dev/null) == "${libraries[*]}" ]] && return
  say "Unpacking for arm64 into $GPUWHY_SYSROOT: ${libraries[*]}"
  rm -rf "$GPUWHY_SYSROOT"
  mkdir -p "$GPUWHY_SYSROOT/apt/partial"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "APT::Sandbox::User=$(id -un)"
    -o "Dir::State::Lists=$GPUWHY_SYSROOT/apt" -o "Dir::Cache=$GPUWHY_SYSROOT/apt" -o Dir::State::Status=/dev/null)
  "${apt[@]}" update >&2 || true
  (cd "$GPUWHY_SYSROOT/apt" && "${apt[@]}" download "${libraries[@]}" >&2)
  find "$GPUWHY_SYSROOT/apt" -name '*.deb' -exec dpkg -x {} "$GPUWHY_SYSROOT" \;
  rm -r "$GPUWHY_SYSROOT/apt"
  echo "${libraries[*]}" >"$GPUWHY_SYSROOT/.complete"
}

# need_windows [GROUP...]: installs mingw-w64, and builds the libraries for it into the cache.
need_windows() {
  local recipe=$ROOT/scripts/windows-libraries
  export GPUWHY_WINDOWS_SYSROOT=$CACHE/mingw
  need build mingw "$@"
  if [[ -n ${CONDA_INCLUDE:-}$(packages_for optional missing mingw "$@") ]]; then
    say "Building for Windows needs Debian 12, with: $(packages_for optional all mingw "$@" | xargs)"
    exit 2
  fi
  cmp -s "$recipe" "$GPUWHY_WINDOWS_SYSROOT/.complete" && return
  say "Building zstd, lz4, RE2, yaml-cpp and GoogleTest for Windows into $GPUWHY_WINDOWS_SYSROOT"
  rm -rf "$GPUWHY_WINDOWS_SYSROOT"
  "$recipe" "$GPUWHY_WINDOWS_SYSROOT" >&2
  cp "$recipe" "$GPUWHY_WINDOWS_SYSROOT/.complete"
}
