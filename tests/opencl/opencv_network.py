"""Runs a convolution and a pooling layer on OpenCV's OpenCL target, and prints the results' hash.

Usage: opencv_network.py [INFERENCES SIDE_PIXELS]
"""

import hashlib
import struct
import sys

import cv2
import numpy as np

INFERENCES, SIDE_PIXELS = map(int, sys.argv[1:] or (5, 16))
FILTERS = 4
DARKNET = f"""[net]
width={SIDE_PIXELS}
height={SIDE_PIXELS}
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
image = wave(3 * SIDE_PIXELS**2).reshape(1, 3, SIDE_PIXELS, SIDE_PIXELS)
results = hashlib.sha256()
for scale in range(1, 1 + INFERENCES):
    network.setInput(scale * image)
    results.update(network.forward().tobytes())
print(results.hexdigest())
