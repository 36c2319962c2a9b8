"""Runs a small two-stage classifier on OpenCV DNN's OpenCL target, annotated for kernlap.

    kernlap record -o run -- python3 classify.py --frames 20
    kernlap report run

OpenCV knows nothing of kernlap: its kernels and buffers are credited to whichever model, step and
node is open on the thread that calls it. The weights are random, so nothing is downloaded.
"""

import argparse
import itertools
import os
from typing import TypeAlias

import cv2  # type: ignore[import]  # Debian's has no type stubs.
import numpy as np
from numpy.typing import NDArray

import kernlap

Blob = NDArray[np.float32]
Network: TypeAlias = cv2.dnn_Net
SIDE = 48


def load_network(
    side: int, widths: list[int], is_last: bool, random: np.random.Generator
) -> Network:
    """Builds pairs of a convolution and a pooling layer, in Darknet's format."""
    layers = [f"[net]\nwidth={side}\nheight={side}\nchannels={widths[0]}"]
    weights = [np.array([0, 2, 0, 0, 0], np.int32).tobytes()]  # The file's version and counters.
    for channels, filters in itertools.pairwise(widths):
        layers.append(f"[convolutional]\nfilters={filters}\nsize=3\npad=1\nactivation=leaky")
        layers.append("[maxpool]\nsize=2\nstride=2")
        biases_and_taps = random.normal(0, 0.2, filters * (1 + channels * 3 * 3))
        weights.append(biases_and_taps.astype(np.float32).tobytes())
    if is_last:
        layers += ["[avgpool]", "[softmax]"]

    files = ("\n".join(layers).encode(), b"".join(weights))
    network = cv2.dnn.readNetFromDarknet(*(np.frombuffer(file, np.uint8) for file in files))
    network.setPreferableBackend(cv2.dnn.DNN_BACKEND_OPENCV)
    network.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
    return network


def run_node(name: str, network: Network, blob: Blob) -> Blob:
    with kernlap.node(name):
        network.setInput(blob)
        result: Blob = network.forward()
        kernlap.tensors(blob, result, layout="NCHW")
    return result


@kernlap.scope("read frame")
def read_frame(random: np.random.Generator) -> Blob:
    return random.random((1, 3, SIDE, SIDE), np.float32)


@kernlap.model("classifier")
def classify(frame_count: int) -> None:
    random = np.random.default_rng(1)
    with kernlap.scope("load"):
        backbone = load_network(SIDE, [3, 8], False, random)
        head = load_network(SIDE // 2, [8, 10], True, random)
    for frame in range(frame_count):
        with kernlap.step(frame):
            features = run_node("backbone", backbone, read_frame(random))
            scores = run_node("head", head, features)
        print(f"frame {frame}: class {scores.argmax()}, score {scores.max():.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs an annotated classifier on OpenCV DNN.")
    parser.add_argument("--frames", type=int, default=20)
    arguments = parser.parse_args()

    # By itself, OpenCV takes only a GPU, and its DNN module only one of Intel's.
    os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":ALL:0")
    os.environ.setdefault("OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES", "1")
    if not cv2.ocl.useOpenCL():
        raise SystemExit("OpenCV found no OpenCL device; install a driver such as pocl-opencl-icd")
    classify(arguments.frames)


if __name__ == "__main__":
    main()
