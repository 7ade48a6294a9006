"""Writes a network as an Lc0 weights file. src/net/weights.proto names the fields."""

import gzip
import struct
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from model import CHANNELS, CLOCK_PLANE, CLOCK_SCALE, PLANES, Block, Network

Message = dict[int, "int | float | bytes | Message | list[Message]"]


def varint(n: int) -> bytes:
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def encode(message: Message) -> bytes:
    out = b""
    for number, field in message.items():
        for value in [*field] if isinstance(field, list) else (field,):
            if isinstance(value, int):
                out += varint(number << 3) + varint(value)
            elif isinstance(value, float):
                out += varint(number << 3 | 5) + struct.pack("<f", value)
            else:
                data = value if isinstance(value, bytes) else encode(value)
                out += varint(number << 3 | 2) + varint(len(data)) + data
    return out


def layer(tensor: Tensor) -> Message:
    """16-bit linear numbers, with a step at zero for the planes that are not read."""
    values = tensor.detach().cpu().numpy().ravel()
    step = float(np.abs(values).max()) / 32767 or 1.0
    steps = (np.rint(values / step) + 32768).astype("<u2")
    return {1: -32768 * step, 2: 32767 * step, 3: steps.tobytes()}


def pair(weights: Tensor, biases: Tensor, first: int = 1) -> Message:
    return {first: layer(weights), first + 1: layer(biases)}


def dense(module: nn.Module, first: int = 1) -> Message:
    return pair(module.weight, module.bias, first)


def folded(convolution: nn.Sequential) -> tuple[Tensor, Tensor]:
    plain, norm = convolution
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    return plain.weight * scale[:, None, None, None], norm.bias - scale * norm.running_mean


def input_layer(network: Network) -> Message:
    weights, biases = folded(network.input)
    wide = weights.new_zeros(CHANNELS, 112, 3, 3)
    wide[:, PLANES] = weights
    wide[:, CLOCK_PLANE] *= CLOCK_SCALE
    return pair(wide, biases)


def residual(block: Block) -> Message:
    excitation = dense(block.squeeze) | dense(block.excite, 3)
    return {1: pair(*folded(block.first)), 2: pair(*folded(block.second)), 3: excitation}


def export(network: Network, path: Path) -> None:
    weights: Message = {
        1: input_layer(network),
        2: [residual(block) for block in network.blocks],
        3: dense(network.policy_output),
        6: pair(*folded(network.value_squares)),
        **dense(network.value_hidden, 7),
        **dense(network.value_output, 9),
        11: pair(*folded(network.policy_hidden)),
    }
    # Input format 2, an SE tower, a convolution policy and a WDL value.
    architecture: Message = {1: 2, 2: 2, 3: 4, 4: 2, 5: 2}
    magic = b"\x0d" + struct.pack("<I", 0x1C0)
    data = magic + encode({3: {1: 0, 2: 26, 3: 0}, 4: {1: 1, 2: architecture}, 10: weights})
    draft = path.with_name(path.name + ".part")
    draft.write_bytes(gzip.compress(data, mtime=0))
    draft.replace(path)
