#!/usr/bin/env python3
"""Check the GPU code inside librookery.so, or a program that holds kernels, with no GPU.

Fails if a kernel runs in generic mode (one thread leads and the rest wait), or if the link's
remarks say that a local was moved to the heap or that wgmma instructions run one at a time. All
give right results, slowly.
"""

import argparse
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

MACHINES = {190: "nvidia", 224: "amd"}
ENVIRONMENT = "_kernel_environment"
MODE_OFFSET, SPMD_BIT = 2, 2
REMARKS = {
    "[OMP112]": "a local was moved to the heap",
    "[OMP113]": "a local was moved to the heap",
    "instructions are serialized": "wgmma runs one at a time",
}


class Image:
    """A 64-bit ELF file that starts at the first byte of `data`."""

    def __init__(self, data: bytes) -> None:
        (machine,) = struct.unpack_from("<H", data, 18)
        segments_at, sections_at = struct.unpack_from("<QQ", data, 32)
        segment_size, segments, section_size, sections = struct.unpack_from("<4H", data, 54)
        end = max(segments_at + segment_size * segments, sections_at + section_size * sections)
        self.vendor = MACHINES[machine]
        self.data = data[:end]
        self.sections = [
            struct.unpack_from("<IIQQQQIIQQ", data, sections_at + i * section_size)
            for i in range(sections)
        ]

    def symbols(self) -> Iterator[tuple[str, int]]:
        """Each symbol's name, and its offset in the file (0 if it has none)."""
        for _, kind, _, _, offset, size, link, _, _, entry_size in self.sections:
            if kind != 2:  # SHT_SYMTAB
                continue
            names = self.sections[link][4]
            for at in range(offset, offset + size, entry_size):
                name, _, _, index, value, _ = struct.unpack_from("<IBBHQQ", self.data, at)
                text = self.data[names + name : self.data.index(b"\0", names + name)].decode()
                if index < len(self.sections):
                    yield text, self.sections[index][4] + value - self.sections[index][3]
                else:
                    yield text, 0


def find_images(program: bytes) -> Iterator[Image]:
    at = 0
    while (at := program.find(b"\x7fELF\x02\x01", at + 1)) > 0:
        if struct.unpack_from("<H", program, at + 18)[0] in MACHINES:
            yield Image(program[at:])


def check(image: Image) -> tuple[int, list[str]]:
    """The number of kernels, and the faults."""
    symbols = dict(image.symbols())
    kernels = [name for name in symbols if name.endswith(ENVIRONMENT)]
    faults = [
        f"{name.removesuffix(ENVIRONMENT)} runs in generic mode"
        for name in kernels
        if not image.data[symbols[name] + MODE_OFFSET] & SPMD_BIT
    ]
    return len(kernels), faults if kernels else ["no kernels were found"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("log", type=Path, help="the output of the build that linked it")
    parser.add_argument("--images", type=int, default=1, help="how many targets it must hold")
    parser.add_argument("--extract", metavar="PREFIX", help="write each image, to disassemble")
    arguments = parser.parse_args()

    images = list(find_images(arguments.program.read_bytes()))
    failed = len(images) != arguments.images
    if failed:
        print(f"{arguments.program}: {len(images)} GPU images, not {arguments.images}")
    for line in arguments.log.read_text().splitlines():
        for fault in (meaning for remark, meaning in REMARKS.items() if remark in line):
            print(f"{arguments.program}: {fault}: {line}")
            failed = True
    for number, image in enumerate(images):
        if arguments.extract:
            Path(f"{arguments.extract}{number}.elf").write_bytes(image.data)
        kernels, faults = check(image)
        for line in faults or [f"{kernels} kernels, all SPMD"]:
            print(f"{arguments.program}: {image.vendor} image {number}: {line}")
        failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
