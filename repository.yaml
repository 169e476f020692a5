# Lets Home Assistant's app store take this repository. Its one app is in config.yaml.
name: edge-cl
