"""Whether a file in a format that may be lossless has changed its values, as labels must not."""

import io

lazy from PIL import Image

# The markers of a JPEG 2000 codestream. Its own is followed by that of the image's size.
JPEG_2000_STREAM = b"\xff\x4f\xff\x51"
_CODING_STYLE = b"\xff\x52\0"
_FIRST_TILE = b"\xff\x90\0\x0a"
# Where fields lie after the start of the stream, and then after the marker of the coding style.
_N_COMPONENTS_AT = 41
JPEG_2000_DEPTH_AT = 42  # The first component's bits less one, plus 128 if it is signed.
_COLOUR_TRANSFORM_AT = 8
_N_LEVELS_AT = 9
_WAVELET_AT = 13

_IRREVERSIBLE = 0
_ENCODERS_DIFFER = 1.03  # By up to this factor, in the size of one lossless JPEG 2000.

_WEBP_HEADER_BYTES = 12
_WEBP_LOSSY = b"VP8 "
_WEBP_LOSSLESS = b"VP8L"


def is_lossy_jpeg_2000(data: bytes) -> bool:
    """Whether it has the irreversible wavelet, or its encoder dropped bits to meet a size.

    No header tells of the second. But all of the pixels' bits then take more room than it has.
    """
    stream = data[data.index(JPEG_2000_STREAM) :]
    style = stream.index(_CODING_STYLE, JPEG_2000_DEPTH_AT)
    if stream[style + _WAVELET_AT] == _IRREVERSIBLE:
        return True
    n_components = stream[_N_COMPONENTS_AT]
    depth = stream[JPEG_2000_DEPTH_AT] + 1
    can_encode = (depth == 8 and n_components <= 4) or (depth == 16 and n_components == 1)
    if not can_encode:  # Pillow cannot, without changing it.
        return False

    lossless = io.BytesIO()
    Image.open(io.BytesIO(stream)).save(
        lossless,
        format="JPEG2000",
        no_jp2=True,
        mct=stream[style + _COLOUR_TRANSFORM_AT],
        num_resolutions=stream[style + _N_LEVELS_AT] + 1,
    )
    return _pixel_bytes(lossless.getvalue()) > _ENCODERS_DIFFER * _pixel_bytes(stream)


def is_lossy_webp(data: bytes) -> bool:
    """Whether the first chunk of pixels is of any kind but the lossless one."""
    position = _WEBP_HEADER_BYTES
    while True:
        kind = data[position : position + 4]
        if kind in (_WEBP_LOSSY, _WEBP_LOSSLESS, b""):
            return kind != _WEBP_LOSSLESS
        length = int.from_bytes(data[position + 4 : position + 8], "little")
        position += 8 + length + length % 2  # A chunk is padded to an even length.


def _pixel_bytes(stream: bytes) -> int:
    return len(stream) - stream.index(_FIRST_TILE)
