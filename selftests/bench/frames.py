# SPDX-License-Identifier: GPL-2.0
"""Frames, and the veth pair that they cross."""

import struct
from ipaddress import IPv4Address

TARGET = IPv4Address("192.0.2.1")
FRESH_PAIR = ("ip link del bench0 2>/dev/null; ip link add bench0 type veth peer name bench1 && "
              "ip link set bench0 up && ip link set bench1 up && ")


def udp_frame(source: IPv4Address, port: int) -> bytes:
    start, addresses = bytes.fromhex("4500002e 00000000 4011"), source.packed + TARGET.packed
    checksum = -sum(struct.unpack("!9H", start + addresses)) % 0xffff
    return (bytes.fromhex("020000000002 020000000001 0800") + start + struct.pack("!H", checksum)
            + addresses + struct.pack("!4H18x", 40000, port, 26, 0))


def capture(*frames: bytes) -> bytes:
    return struct.pack("<IHH8xII", 0xa1b2c3d4, 2, 4, 65535, 1) + b"".join(
        struct.pack("<8xII", len(frame), len(frame)) + frame for frame in frames)
