"""The server as a Home Assistant app: behind its ingress, on its broker, watching its cameras."""
