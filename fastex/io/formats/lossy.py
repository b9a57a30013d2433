"""Whether a file in a format that may be lossless has changed its values, as labels must not."""

import io

lazy from PIL import Image

JPEG_2000_STREAM = b"\xff\x4f\xff\x51"
_JPEG_2000_TILE = b"\xff\x90\0\x0a"
_ENCODERS_DIFFER = 1.03  # By up to this factor, in the size of one lossless JPEG 2000.


def is_lossy_jpeg_2000(data: bytes) -> bool:
    """Whether it has the irreversible wavelet, or its encoder dropped bits to meet a size.

    No header tells of the second. But all of the pixels' bits then take more room than it has.
    """
    stream = data[data.index(JPEG_2000_STREAM) :]
    style = stream.index(b"\xff\x52\0", 42)
    if stream[style + 13] == 0:
        return True
    n_components, depth = stream[41], stream[42] + 1
    if not ((depth == 8 and n_components <= 4) or (depth, n_components) == (16, 1)):
        return False  # Pillow cannot encode it as it is.
    whole = io.BytesIO()
    Image.open(io.BytesIO(stream)).save(
        whole, "JPEG2000", no_jp2=True, mct=stream[style + 8], num_resolutions=stream[style + 9] + 1
    )
    needed, stored = (len(one) - one.index(_JPEG_2000_TILE) for one in (whole.getvalue(), stream))
    return needed > _ENCODERS_DIFFER * stored


def is_lossy_webp(data: bytes) -> bool:
    position = 12
    while (kind := data[position : position + 4]) not in (b"VP8 ", b"VP8L", b""):
        length = int.from_bytes(data[position + 4 : position + 8], "little")
        position += 8 + length + length % 2
    return kind != b"VP8L"
