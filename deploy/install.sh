#!/bin/sh
# Installs or upgrades edge-cl as a service on Raspberry Pi OS or Debian, from a checkout or from an offline bundle.
set -eu

usage() {
  cat <<'END'
usage: sudo install.sh [--extras LIST] [--user NAME] [--root FOLDER]

  --extras LIST   optional parts, such as video,microphone,heic
  --user NAME     who owns the learners and runs the service; by default, whoever ran sudo
  --root FOLDER   put everything under FOLDER, and leave apt and systemd alone; needs no sudo
END
}
fail() { echo "Error: $*" >&2; exit 1; }

user=${SUDO_USER:-$(id -un)}
root=
extras=tflite
while [ $# -gt 0 ]; do
  case $1 in
  --extras) extras=tflite,${2:?needs a list}; shift 2 ;;
  --user) user=${2:?needs a name}; shift 2 ;;
  --root) root=$(realpath -m "${2:?needs a folder}"); shift 2 ;;
  -h | --help) usage; exit ;;
  *) usage >&2; exit 2 ;;
  esac
done

here=$(dirname "$(realpath "$0")")
system_python=/usr/bin/python3
venv=$root/opt/edge-cl
state=$root/var/lib/edge-cl
units=$root/etc/systemd/system
umask 022

id "$user" >/dev/null 2>&1 || fail "there is no user '$user'."
case $root in *[!A-Za-z0-9_./+-]*) fail "--root may hold only letters, digits and _ . / + -" ;; esac
if [ -z "$root" ]; then
  [ "$(id -u)" = 0 ] || fail "this installs for the whole system. Run: sudo $0"
  [ "$user" != root ] || fail "the service should not run as root. Add --user NAME."
fi
[ "$(uname -m)" != armv6l ] || fail "no runtime supports the Pi 1 or the first Pi Zero. Use a Zero 2 W or later."
$system_python -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
  fail "edge-cl needs Python 3.11 or later, as in Raspberry Pi OS Bookworm."

architecture=$(dpkg --print-architecture)
if [ -d "$here/wheels" ]; then
  this="$architecture $($system_python -c 'import sys; print(*sys.version_info[:2], sep=".")')"
  [ "$(cat "$here/target")" = "$this" ] ||
    fail "this bundle is for '$(cat "$here/target")', but this system and its Python are '$this'. Make another."
fi

# picamera2 is compiled against the system's NumPy, so edge-cl uses that one and must never replace it.
if ! $system_python -c 'import ensurepip, numpy, PIL' 2>/dev/null; then
  set -- python3-venv python3-numpy python3-pil
  if [ -n "$root" ] || [ -d "$here/wheels" ]; then fail "system packages are missing. Run: sudo apt install $*"; fi
  apt-get update -qq
  apt-get install -y "$@"
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
$system_python -c 'import numpy, PIL; print(f"numpy=={numpy.__version__}\npillow=={PIL.__version__}")' >"$scratch/keep"

# A virtual environment, as PEP 668 asks, that also sees the system's packages.
echo "Installing edge-cl in $venv"
[ -x "$venv/bin/pip" ] || $system_python -m venv --system-site-packages "$venv"

pip() {
  # 32-bit Raspberry Pi OS may run a 64-bit kernel, whose name would make pip look for onnxruntime.
  "$venv/bin/python" - "$architecture" "$@" --quiet --disable-pip-version-check <<'END'
import platform, runpy, sys
if sys.argv.pop(1) == "armhf":
    platform.machine = lambda: "armv7l"
runpy.run_module("pip", run_name="__main__")
END
}
if [ -d "$here/wheels" ]; then
  wheel=$(echo "$here"/wheels/edge_cl-*.whl)
  set -- --no-index --find-links "$here/wheels"
else
  "$venv/bin/python" -B "$here/build_wheel.py" "$scratch"
  wheel=$(echo "$scratch"/edge_cl-*.whl)
  set -- --prefer-binary
fi
pip install "$@" --constraint "$scratch/keep" "${wheel}[$extras]"
# pip keeps what is installed if the version is the same, though the code may be newer.
pip install --no-index --no-deps --force-reinstall "$wheel"

mkdir -p "$state/models" "$units" "$root/etc/default" "$root/usr/local/bin"
[ ! -d "$here/models" ] || cp -R "$here/models/." "$state/models"
chmod 700 "$state"
[ "$(id -u)" != 0 ] || chown -R "$user:" "$state"

cat >"$root/usr/local/bin/edge-cl" <<END
#!/bin/sh
export EDGE_CL_HOME="\${EDGE_CL_HOME:-$state/learners}" EDGE_CL_MODELS="\${EDGE_CL_MODELS:-$state/models}"
exec $venv/bin/edge-cl "\$@"
END
chmod 755 "$root/usr/local/bin/edge-cl"

# It may come to hold the token, so only root reads it.
[ -e "$root/etc/default/edge-cl" ] || install -m 600 "$here/edge-cl.default" "$root/etc/default/edge-cl"
sed "s|=/opt/edge-cl/|=$venv/|" "$here/edge-cl@.service" >"$units/edge-cl@.service"

if [ -z "$root" ]; then
  systemctl daemon-reload
  systemctl enable --quiet "edge-cl@$user"
  systemctl restart "edge-cl@$user"
  echo "edge-cl now runs at http://localhost:8470, and at every boot. Its settings are in /etc/default/edge-cl."
fi
echo "Check it with: ${root:+$root/usr/local/bin/}edge-cl doctor"
