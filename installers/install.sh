#!/bin/sh
# Installs brake for this user on Linux or macOS, and puts it on PATH.
#
#   BRAKE_DOWNLOAD_URL     the URL or local folder that holds the release's files
#   BRAKE_INSTALL_PREFIX   where bin/brake and lib/brake go; by default ~/.local
#   BRAKE_NO_MODIFY_PATH   set it to leave your shell's start-up file alone

set -eu

# build/publish.py fills these in.
release_url='@RELEASE_URL@'
oldest_glibc='@GLIBC@'
oldest_macos='@MACOS@'

fail() {
  printf 'brake was not installed. %s\n' "$*" >&2
  exit 1
}

no_build() {
  fail "There is no build for $1. With Python 3.11 or later and Rust, run 'pip install .' in a clone."
}

is_older() {
  [ "$(printf '%s\n' "$1" "$2" | sort -t . -k 1,1n -k 2,2n | head -n 1)" != "$2" ]
}

choose_platform() {
  processor=$(uname -m)
  case $(uname -s) in
    Linux)
      system=linux
      glibc=$(getconf GNU_LIBC_VERSION 2>/dev/null) || no_build "Linux without glibc, such as Alpine"
      if is_older "${glibc#glibc }" "$oldest_glibc"; then
        no_build "$glibc, only for $oldest_glibc and later"
      fi
      ;;
    Darwin)
      system=macos
      macos=$(sw_vers -productVersion)
      if is_older "$macos" "$oldest_macos"; then
        no_build "macOS $macos, only for $oldest_macos and later"
      fi
      # A shell under Rosetta says that the processor is Intel's.
      if [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" = 1 ]; then processor=arm64; fi
      ;;
    MINGW* | MSYS* | CYGWIN*) fail "On Windows, run install.ps1 in PowerShell." ;;
    *) no_build "$(uname -s)" ;;
  esac
  case $processor in
    x86_64 | amd64) platform=$system-x86_64 ;;
    aarch64 | arm64) platform=$system-arm64 ;;
    *) no_build "the processor $processor" ;;
  esac
}

download() {
  if [ -d "$url" ]; then
    cp -- "$url/$1" "$work/$1"
  elif command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --output "$work/$1" --url "$url/$1"
  elif command -v wget >/dev/null; then
    wget --quiet --output-document "$work/$1" -- "$url/$1"
  else
    fail "Install curl or wget, and try again."
  fi || fail "Could not download $url/$1."
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

fetch_and_check() {
  archive=brake-$platform.tgz
  download SHA256SUMS
  expected=$(sed -n "s/  $archive\$//p" "$work/SHA256SUMS")
  [ -n "$expected" ] || no_build "$platform in this release"
  download "$archive"
  [ "$(sha256 <"$work/$archive")" = "$expected" ] ||
    fail "The checksum of $archive is wrong, so the download is damaged. Try again."
  mkdir "$work/new"
  (cd "$work/new" && tar -xzf "../$archive") || fail "Could not unpack $archive in $prefix/lib."
  version=$("$work/new/brake" --version) ||
    fail "It does not start. If $prefix is mounted noexec, set BRAKE_INSTALL_PREFIX to another folder."
}

put_in_place() {
  if [ -e "$prefix/lib/brake" ]; then mv "$prefix/lib/brake" "$work/old"; fi
  mv "$work/new" "$prefix/lib/brake"
  ln -sf "$prefix/lib/brake/brake" "$prefix/bin/brake"
}

add_to_path() {
  case :$PATH: in *:"$prefix/bin":*)
    found=$(command -v brake) || found=
    [ "$found" = "$prefix/bin/brake" ] || printf '%s comes before it on PATH.\n' "$found"
    return
    ;;
  esac
  quoted="'$(printf %s "$prefix/bin" | sed "s/'/'\\\\''/g")'"
  line="export PATH=$quoted:\"\$PATH\""
  case ${SHELL:-}:$system in
    */zsh:*) file=${ZDOTDIR:-$HOME}/.zshrc ;;
    */fish:*) file=${XDG_CONFIG_HOME:-$HOME/.config}/fish/conf.d/brake.fish ;;
    */bash:linux) file=$HOME/.bashrc ;;
    # A new .bash_profile would hide .profile.
    */bash:*) file=$HOME/.bash_profile && [ -f "$file" ] || file=$HOME/.profile ;;
    *) file=$HOME/.profile ;;
  esac
  if [ -z "${BRAKE_NO_MODIFY_PATH:-}" ] && {
    grep -Fqsx -- "$line" "$file" || { mkdir -p "${file%/*}" && printf '\n%s\n' "$line" >>"$file"; }
  }; then
    printf '%s puts it on PATH. Open a new terminal, or run:\n  %s\n' "$file" "$line"
  else
    printf 'It is not on PATH yet. Run:\n  %s\n' "$line"
  fi
}

# With no release to download, a clone's dist/ or this script's own folder holds the files.
# A piped script has no folder, and must not take whatever lies in the current one.
local_build() {
  case $0 in install.sh | */install.sh) ;; *) return 1 ;; esac
  for folder in "$(dirname -- "$0")" "$(dirname -- "$0")/../dist"; do
    if [ -f "$folder/SHA256SUMS" ]; then printf %s "$folder" && return; fi
  done
  return 1
}

# Nothing happens before the last line, so a download that was cut short does nothing.
main() {
  url=${BRAKE_DOWNLOAD_URL:-$release_url}
  case $url in '' | @*)
    url=$(local_build) ||
      fail "Run 'python3 build/release.py' in a clone first, or set BRAKE_DOWNLOAD_URL to a folder that holds a build."
    ;;
  esac
  url=${url%/}
  case $url in *://*) ;; *) [ -d "$url" ] || fail "BRAKE_DOWNLOAD_URL is neither a URL nor a folder: $url" ;; esac
  choose_platform
  prefix=${BRAKE_INSTALL_PREFIX:-$HOME/.local}
  case $prefix in /*) prefix=${prefix%/} ;; *) fail "Give BRAKE_INSTALL_PREFIX as a full path." ;; esac
  if [ -e "$prefix/lib/brake" ] && [ ! -f "$prefix/lib/brake/_internal/BUILD" ]; then
    fail "$prefix/lib/brake holds something else. Move it, or set BRAKE_INSTALL_PREFIX."
  fi
  # Not in the temporary folder, where programs may be forbidden to run.
  if ! mkdir -p "$prefix/bin" "$prefix/lib" || ! work=$(mktemp -d "$prefix/lib/.brake.XXXXXX"); then
    fail "Cannot write in $prefix. Set BRAKE_INSTALL_PREFIX to a folder of yours."
  fi
  trap 'rm -rf "$work"' EXIT
  trap 'exit 1' HUP INT TERM
  fetch_and_check
  put_in_place
  printf 'Installed %s as %s.\n' "$version" "$prefix/bin/brake"
  add_to_path
  echo "Next, run 'brake init' in a project. That also upgrades the hooks of an earlier brake."
}

main
