"""`DataFile`, which detects the format and the text encoding of one file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TextIO

from thermohd.golden.errors import ThermoHDError

from .names import LABELS, split_part, split_role
from .request import MAX_BYTES, MAX_WHOLE_BYTES

#: These formats hold named arrays, which may be samples or the columns of a table.
CONTAINERS = ("npz", "npy", "MATLAB", "HDF5", "TDMS", "IDX")
IMAGE_FORMATS = {
    ".bmp": "BMP", ".gif": "GIF", ".jpeg": "JPEG", ".jpg": "JPEG", ".pbm": "PPM", ".pgm": "PPM",
    ".png": "PNG", ".ppm": "PPM", ".tif": "TIFF", ".tiff": "TIFF", ".webp": "WEBP",
}  # fmt: skip
#: The formats that are recognised by a file's first bytes, whatever the file is called.
_SIGNATURES = {
    "npy": rb"\x93NUMPY",
    "MATLAB": rb"MATLAB \d\.\d MAT",
    "HDF5": rb"\x89HDF",
    "TDMS": rb"TDSm",
    "Parquet": rb"PAR1",
    "sound": rb"RIFF....WAVE|fLaC",
    "IDX": rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x04]",
    "JSON": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"',
    "ARFF": rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*\n)*@relation",
    "ts": rb"(?i)(\xef\xbb\xbf)?(\s|[#%][^\n]*\n)*@problemname",
}
_SUFFIXES = {
    **dict.fromkeys(IMAGE_FORMATS, "image"),
    **dict.fromkeys((".ods", ".xls", ".xlsb", ".xlsm", ".xlsx"), "workbook"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "JSON"),
    **dict.fromkeys((".h5", ".hdf5"), "HDF5"),
    **dict.fromkeys((".wav", ".flac"), "sound"),
    **dict.fromkeys((".csv", ".tsv", ".txt"), "text"),
    ".arff": "ARFF", ".cbor": "CBOR", ".mat": "MATLAB", ".npy": "npy", ".npz": "npz",
    ".parquet": "Parquet", ".pq": "Parquet", ".tdms": "TDMS", ".ts": "ts", ".tdms_index": None,
}  # fmt: skip
#: These formats are parsed in one piece, so they have a lower limit on size.
_PARSED_WHOLE = ("workbook", "ARFF", "ts", "JSON", "CBOR")
_SIGNATURE_BYTES = 1 << 12
#: The encoding of a text file is detected from this many bytes at its start.
_ENCODING_BYTES = 1 << 24


@dataclass(frozen=True)
class DataFile:
    """One file of the data.

    `path` is where its bytes are, which for a file from an archive is a temporary folder. `name` is
    its path within the folder or archive that the user gave, and is what messages show.
    """

    path: Path
    name: PurePosixPath

    @classmethod
    def from_path(cls, path: Path) -> DataFile:
        """Return the file at `path`, named without its folder."""
        return cls(path, PurePosixPath(path.name))

    @cached_property
    def size(self) -> int:
        """The size of the file in bytes."""
        return self.path.stat().st_size

    @cached_property
    def suffix(self) -> str:
        """The suffix in lower case.

        An ending that names a part or the labels, as in `pump.test`, belongs to the stem instead,
        and the suffix is then `.data`.
        """
        suffix = self.name.suffix.lower()
        is_meaningful = split_part(suffix)[0] or split_role(suffix)[0] == LABELS
        return ".data" if is_meaningful else suffix

    @property
    def stem(self) -> str:
        """The file's name without its suffix, or without an IDX ending such as `-idx3-ubyte`."""
        if self.suffix != self.name.suffix.lower():
            return f"{self.name.stem}_{self.name.suffix[1:]}"
        bare = re.sub(r"[-.]idx\d(-\w+)?$", "", self.name.name)
        return self.name.stem if bare == self.name.name else bare

    @cached_property
    def format(self) -> str | None:
        """The name of the format, `text` for any other text, or None if no reader supports it."""
        by_suffix = _SUFFIXES.get(self.suffix, "text")
        if by_suffix in ("image", None):
            return by_suffix
        with self.path.open("rb") as file:
            head = file.read(_SIGNATURE_BYTES)
        for name, signature in _SIGNATURES.items():
            if re.match(signature, head, re.DOTALL):
                return name
        binary = b"\0\0" in head or head.startswith(b"%PDF")
        return None if binary and self.suffix not in _SUFFIXES else by_suffix

    def check_size(self) -> None:
        """Refuse a file that is over the size limit for its format."""
        limit = MAX_WHOLE_BYTES if self.format in _PARSED_WHOLE else MAX_BYTES
        if self.size > limit:
            raise ThermoHDError(f"it is over the limit of {limit >> 20:,} MB for its format")

    @cached_property
    def _encoding(self) -> str | None:
        from bs4 import UnicodeDammit

        with self.path.open("rb") as file:
            head = file.read(_ENCODING_BYTES)
        # Cutting at a line's end, after an even number of bytes, splits no character.
        head = head[: head.rfind(b"\n") + 1 & ~1] if self.size > len(head) else head
        return UnicodeDammit(head, user_encodings=["utf-8", "cp1252"]).original_encoding

    @contextmanager
    def text(self, encoding: str | None) -> Iterator[TextIO]:
        """Open the file as text, after any byte-order mark. A missing `encoding` is detected."""
        encoding = encoding or self._encoding or "utf-8"
        try:
            with self.path.open(encoding=encoding) as file:
                if file.read(1) != "\ufeff":
                    file.seek(0)
                yield file
        except UnicodeError:
            raise ThermoHDError(
                f"it is not {encoding} text: save it as UTF-8, or give its --encoding"
            ) from None
