"""Runs a convolution and a pooling layer on OpenCV's OpenCL target, and prints the result."""

import struct
import sys

import cv2
import numpy as np

FILTERS = 4
DARKNET = f"""[net]
width=16
height=16
channels=3
[convolutional]
filters={FILTERS}
size=3
stride=1
pad=1
activation=leaky
[maxpool]
size=2
stride=2
"""


def wave(count):
    return np.sin(np.arange(count, dtype=np.float32))


def as_bytes(data):
    return np.frombuffer(data, np.uint8)


assert cv2.ocl.useOpenCL(), "OpenCV has found no OpenCL device"
weights = struct.pack("<3iq", 0, 2, 0, 0) + wave(FILTERS * (1 + 3 * 3 * 3)).tobytes()
network = cv2.dnn.readNetFromDarknet(as_bytes(DARKNET.encode()), as_bytes(weights))
network.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
for scale in range(1, 1 + (int(sys.argv[1]) if sys.argv[1:] else 5)):
    network.setInput(scale * wave(3 * 16 * 16).reshape(1, 3, 16, 16))
    print(network.forward().tobytes().hex())
