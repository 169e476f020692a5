#!/bin/sh
# Starts edge-cl as a Home Assistant app. The Supervisor sets the variables, most of them from config.yaml.
set -eu

if [ -z "${SUPERVISOR_TOKEN:-}" ]; then
  echo "Error: this image is the Home Assistant app. For a plain container, build with --target server." >&2
  exit 1
fi

# Home Assistant keeps this folder, and backs it up.
export EDGE_CL_HOME="$APP_DATA/learners" EDGE_CL_MODELS="$APP_DATA/models"
export OPENBLAS_NUM_THREADS=1 # The heads' matrices are small, so more threads only spin.

exec python3 -P -m edge_cl.server.home_assistant \
  "$APP_DATA/options.json" "$SUPERVISOR_URL" "$SUPERVISOR_ADDRESS" "$APP_HOST" "$APP_PORT"
