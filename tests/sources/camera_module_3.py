"""A stand-in for picamera2, with the modes of a Camera Module 3. Files beside it say how it is to fail."""

import json
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


class Picamera2:
    sensor_resolution = 4608, 2592
    sensor_modes = (
        {"format": "SRGGB10_CSI2P", "size": (1536, 864), "crop_limits": (768, 432, 3072, 1728)},
        {"format": "SRGGB10_CSI2P", "size": (2304, 1296), "crop_limits": (0, 0, 4608, 2592)},
        {"format": "SRGGB10_CSI2P", "size": (4608, 2592), "crop_limits": (0, 0, 4608, 2592)},
    )
    camera_controls = ("AfMode", "ExposureTime")

    def __init__(self, number):
        print("A library's chatter.")
        if (HERE / "busy").exists():
            raise RuntimeError("Camera __init__ sequence did not complete.")

    @staticmethod
    def global_camera_info():
        return [{"Model": "imx708", "Num": 0}]

    def create_still_configuration(self, main, raw=None, controls=None, queue=True):
        return {"main": main, "raw": raw, "controls": controls}

    def configure(self, configuration):
        self._width, self._height = configuration["main"]["size"]
        (HERE / "configuration").write_text(json.dumps(configuration))

    def capture_array(self):
        time.sleep(600 * (HERE / "stalls").exists())
        return np.zeros((self._height, self._width, 3), np.uint8)

    def start(self):
        pass

    def close(self):
        pass
