# The Home Assistant app. It is at the top of the repository because the Supervisor builds the image with the app's
# folder as its context, and the source must be in there.
name: edge-cl
slug: edge_cl
version: "0.1.0"
description: Teach a camera with a few taps, and get a sensor. Nothing leaves the device.
arch: [aarch64, amd64]

ingress: true
ingress_port: 8470
ingress_stream: true # Otherwise uploads stop at 16 MiB.
panel_icon: mdi:eye-check-outline

homeassistant_api: true
services: ["mqtt:want"]

backup: cold # A learner's file is whole only when it is closed.
timeout: 60
watchdog: "http://[HOST]:[PORT:8470]/healthz"

environment:
  APP_DATA: /data
  APP_HOST: 0.0.0.0
  APP_PORT: "8470"
  SUPERVISOR_URL: http://supervisor
  SUPERVISOR_ADDRESS: 172.30.32.2

options:
  device: auto
  topics: []
  inspections: []
schema:
  device: list(auto|pi-3|pi-4|pi-5|desktop)
  topics:
    - learner: match(^[A-Za-z0-9][A-Za-z0-9_.-]*$)
      topic: match(^[^+#]+$)
      kind: list(picture|row|motion)
      hold: int(0,86400)?
  inspections:
    - learner: match(^[A-Za-z0-9][A-Za-z0-9_.-]*$)
      usual: str
  frozen_after: int(0,86400)?
  broker: str?
  broker_username: str?
  broker_password: password?
