#!/bin/bash
# usage: make-board.sh FOLDER arm64|armhf
#
# Unpacks qemu and the Python, NumPy and Pillow of Debian 12, which are those of Raspberry Pi OS Bookworm.
# Each processor gets a FOLDER/PROCESSOR/python that also imports from FOLDER/site.
# Needs a Debian 12 host with Python 3.11. Installs nothing on it, and needs neither root, binfmt_misc nor Docker.
set -euo pipefail
mkdir -p "$1"
board=$(realpath "$1")
architecture=$2

unpack() { # ARCHITECTURE FOLDER download|install PACKAGE...
  local state=$board/apt
  mkdir -p "$state"/{lists,cache/archives}/partial "$2"
  : >"$state/status"
  local apt=(apt-get -qq -o APT::Architecture="$1" -o APT::Architectures="$1" -o Acquire::Languages=none
    -o Dir::State::Lists="$state/lists" -o Dir::State::status="$state/status" -o Dir::Cache="$state/cache"
    -o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  (cd "$state/cache/archives" && "${apt[@]}" "$3" -y --download-only --no-install-recommends "${@:4}")
  for package in "$state"/cache/archives/*.deb; do dpkg-deb -x "$package" "$2"; done
  rm -r "$state"
}

# qemu 7.2 shows the host's /proc/cpuinfo, on which both runtimes crash. It looks in its -L folder first.
processor() { # NAME ARM_VERSION PART FEATURES
  local folder=$board/$1
  mkdir -p "$folder/proc"
  for name in lib usr etc; do ln -sfn "../root/$name" "$folder/$name"; done
  for core in $(seq 0 $(($(getconf _NPROCESSORS_CONF) - 1))); do
    printf '%s\t: %s\n' processor "$core" BogoMIPS 108.00 Features "$4" "CPU implementer" 0x41 \
      "CPU architecture" "$2" "CPU variant" 0x0 "CPU part" "$3" "CPU revision" 3
    echo
  done >"$folder/proc/cpuinfo"
  cat >"$folder/python" <<END
#!/bin/sh
ulimit -c 0
# -0 makes this script Python's sys.executable, so that it can start children.
exec "\${QEMU:-$board/qemu}" -cpu $1 -L "$folder" -0 "$folder/python" \\
  -E PYTHONHOME="$board/root/usr" -E PYTHONNOUSERSITE=1 -E PYTHONPATH="$board/site" \\
  -E LD_LIBRARY_PATH="$board/root/usr/lib/$triplet/blas:$board/root/usr/lib/$triplet/lapack" \\
  "$board/root/usr/bin/python3.11" "\$@"
END
  chmod +x "$folder/python"
}

case $architecture in
arm64)
  qemu=aarch64 triplet=aarch64-linux-gnu
  processor cortex-a53 8 0xd03 "fp asimd evtstrm crc32 cpuid"
  processor cortex-a72 8 0xd08 "fp asimd evtstrm crc32 cpuid"
  processor cortex-a76 8 0xd0b "fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp"
  ;;
armhf)
  qemu=arm triplet=arm-linux-gnueabihf
  processor cortex-a7 7 0xc07 "half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32 lpae evtstrm"
  ;;
esac

unpack "$(dpkg --print-architecture)" "$board/host" download qemu-user-static
mv "$board/host/usr/bin/qemu-$qemu-static" "$board/qemu"
rm -r "$board/host"

unpack "$architecture" "$board/root" install python3-numpy python3-pil libstdc++6
find "$board/root" -type l -lname '/*' | while read -r link; do ln -sfnr "$board/root$(readlink "$link")" "$link"; done
# Byte code is the same on every processor, and the host compiles it many times faster.
python3 -m compileall -qq -x /tests/ "$board"/root/usr/lib/python3{,.11} || true
