"""The file formats, each by the library that knows it best.

A new one is a `Source` in a file here, a line in `reading._open`, which knows each by its first
bytes, and its suffix below.
"""

# Raise this when some file comes to read differently, so that indexes describe their files again.
READING_RULES = 2

# Formats that we cannot read are listed too, so that such a file is reported and not passed over.
IMAGE_SUFFIXES = frozenset(
    ".png .apng .jpg .jpeg .jpe .jfif .tif .tiff .btf .bmp .dib .gif .webp .avif .jp2 .j2k .pbm "
    ".pgm .ppm .pnm .pfm .tga .pcx .ras .sgi .qoi .psd .svs .ndpi .lsm .stk .heic .heif .jxl .exr "
    ".dng .cr2 .cr3 .nef .arw .czi .nd2 .lif .dcm .fits .dm3 .dm4 .mrc "
    ".raf .orf .rw2 .pef .srw .mpo .gtiff .geotiff .tf8 .tf2 .hdr .nii .vsi .oib .oir .ims .scn "
    ".mrxs .qptiff .bif .zvi .dds .ico .icns .jpx .jpf .j2c .jxr .hif .pam .xbm .xpm .fts".split()
)
