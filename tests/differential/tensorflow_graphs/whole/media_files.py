"""Files of random pictures and sounds, in forms that TensorFlow's own encoders do not write."""

import struct
import zlib


def _segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + bytes(body)


def jpeg(rng, height, width, components):
    """Random coefficients, with any subsampling. Four components are CMYK or YCCK."""
    across, down = rng.integers(1, 3, 2) if components > 1 else (1, 1)
    factors = [across * 16 + down] + [0x11] * (components - 1)
    blocks = -(-height // (8 * down)) * -(-width // (8 * across)) * (across * down + components - 1)
    # Codes of two bits. A block is a difference of 3 bits, some coefficients of 2, and its end.
    bits = "".join(
        f"00{rng.integers(8):03b}"
        + "".join(f"01{rng.integers(4):02b}" for _ in range(rng.integers(9)))
        + "00"
        for _ in range(blocks)
    )
    bits += "1" * (-len(bits) % 8)
    frame = struct.pack(">BHHB", 8, height, width, components)
    frame += b"".join(bytes([i + 1, factor, 0]) for i, factor in enumerate(factors))
    scan = [components, *(part for i in range(components) for part in (i + 1, 0)), 0, 63, 0]
    transform = rng.choice([0, components - 2])
    parts = [
        b"\xff\xd8",
        _segment(0xEE, b"Adobe\0d\0\0\0\0" + bytes([max(transform, 0)])) * rng.integers(2),
        _segment(0xDB, [0] + [20] * 64),
        _segment(0xC0, frame),
        _segment(0xC4, [0x00, 0, 1, *[0] * 14, 3, 0x10, 0, 2, *[0] * 14, 0x00, 0x12]),
        _segment(0xDA, scan),
        int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0"),
        b"\xff\xd9",
    ]
    return b"".join(parts)


def _chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(rng, height, width):
    """Of any colour type and depth, perhaps interlaced, with a transparent colour or a gamma."""
    colour = int(rng.choice([0, 2, 3, 4, 6]))
    bits = int(rng.choice({0: [1, 2, 4, 8, 16], 3: [1, 2, 4, 8]}.get(colour, [8, 16])))
    samples, interlaced = {2: 3, 4: 2, 6: 4}.get(colour, 1), rng.random() < 0.3
    adam7 = [
        (0, 0, 8, 8),
        (0, 4, 8, 8),
        (4, 0, 8, 4),
        (0, 2, 4, 4),
        (2, 0, 4, 2),
        (0, 1, 2, 2),
        (1, 0, 2, 1),
    ]
    rows = [
        b"\0" + rng.bytes(-(-len(range(x, width, across)) * samples * bits // 8))
        for y, x, down, across in (adam7 if interlaced else [(0, 0, 1, 1)])
        for _ in range(y, height, down)
        if x < width
    ]
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, colour, 0, 0, interlaced))]
    chunks += [(b"gAMA", struct.pack(">I", 45455))] * (rng.random() < 0.2)
    chunks += [(b"PLTE", rng.bytes(3 << min(bits, 8)))] * (colour == 3)
    key = rng.bytes(2) if colour == 3 else b"\0\1" * samples
    chunks += [(b"tRNS", key)] * (colour < 4 and rng.random() < 0.4)
    chunks += [(b"IDAT", zlib.compress(b"".join(rows))), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(_chunk(*chunk) for chunk in chunks)


def bmp(rng, height, width, plain):
    """A plain one has its last row first."""
    channels = int(rng.choice([1, 3, 4]))
    palette = rng.bytes(1024) * (channels == 1)
    rows = rng.bytes(height * ((width * channels + 3) // 4 * 4))
    start, signed = 54 + len(palette), height * (1 if plain else int(rng.choice([1, -1])))
    header = struct.pack(
        "<IIIIiiHH24x", start + len(rows), 0, start, 40, width, signed, 1, 8 * channels
    )
    return b"BM" + header + palette + rows


def wav(rng, frames, channels):
    form = struct.pack("<HHIIHH", 1, channels, 8000, 16000 * channels, 2 * channels, 16)
    chunks = [(b"JUNK", bytes(4))] * rng.integers(2) + [(b"fmt ", form + bytes(rng.choice([0, 2])))]
    chunks += [(b"LIST", bytes(6))] * rng.integers(2) + [
        (b"data", rng.bytes(2 * frames * channels))
    ]
    body = b"WAVE" + b"".join(kind + struct.pack("<I", len(data)) + data for kind, data in chunks)
    return b"RIFF" + struct.pack("<I", len(body)) + body


def damaged(rng, file):
    """Cut short, or with a wrong byte, in its second half but before the mark of its end."""
    place = rng.integers(len(file) // 2, len(file) - 12)
    changed = file[:place] + bytes([file[place] ^ 1]) + file[place + 1 :]
    return changed if rng.random() < 0.5 else file[:place]
