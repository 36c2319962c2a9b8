"""Takes segments apart and puts them together, frame by frame."""

from typing import NamedTuple

import zstandard

PREAMBLE = b"KERNLAP\n\x01\0\0\0"


class Frame(NamedTuple):
    start: int
    end: int
    content: bytes


def split_frames(segment):
    frames, start = [], len(PREAMBLE)
    while start < len(segment):
        stream = zstandard.ZstdDecompressor().decompressobj()
        content = stream.decompress(segment[start:])
        frames.append(Frame(start, len(segment) - len(stream.unused_data), content))
        start = frames[-1].end
    return frames


def frame_of(content):
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(content)
