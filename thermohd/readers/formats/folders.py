"""Listing the files in a folder or an archive, and unpacking compressed ones."""

import gzip
import re
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from thermohd.golden.errors import ThermoHDError
from thermohd.readers.data_file import DataFile
from thermohd.readers.request import MAX_BYTES, errors_prefixed, library_errors_reported

#: What file managers and archivers leave behind, and notes that are not data.
_CLUTTER = re.compile(
    r"\..*|~\$.*|__MACOSX|thumbs\.db|desktop\.ini|(readme|licen[cs]e)(\.\w+)?", re.IGNORECASE
)
_MAX_FILES = 1 << 20


def _sorted_contents(folder: Path) -> list[Path]:
    """List a folder without its clutter, sorted by name so that `run2` comes before `run10`."""

    def order(path: Path) -> tuple[list[str], str]:
        parts = re.split(r"([0-9]+)", path.name.casefold())
        return [part.zfill(32) if n % 2 else part for n, part in enumerate(parts)], path.name

    return sorted((p for p in folder.iterdir() if not _CLUTTER.fullmatch(p.name)), key=order)


def siblings(path: Path) -> list[DataFile]:
    """Return the other files in the folder of `path`, not yet unpacked."""
    others = (other for other in path.parent.iterdir() if other != path and other.is_file())
    return [_data_file(other, PurePosixPath()) for other in others]


def is_zip(path: Path) -> bool:
    """Return whether `path` is a file with the suffix `.zip`."""
    return path.suffix.lower() == ".zip" and not path.is_dir()


def _data_file(path: Path, folder: PurePosixPath) -> DataFile:
    """Return the file at `path`, named as it will be in `folder` once it is unpacked."""
    return DataFile(path, folder / re.sub(r"(?i)\.gz$", "", path.name))


class Unpacker:
    """Unpacks gzip and zip files into the folder `scratch`, up to the limit on size."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._bytes = 0

    def files(self, path: Path) -> list[DataFile]:
        """Return every file in a folder or a zip file, or else the one file at `path`, unpacked."""
        if not (path.is_dir() or is_zip(path)):
            return [self.unpacked(_data_file(path, PurePosixPath()))]
        outer = list(self._walk(path if path.is_dir() else self._unzipped(path), PurePosixPath()))
        # Inner zip files are unpacked only if they are the majority. Among other files, a zip file
        # is usually a backup of them, or unrelated.
        if 2 * sum(is_zip(file.path) for file in outer) <= len(outer):
            return outer
        inner: list[DataFile] = []
        for file in outer:
            if is_zip(file.path):
                with errors_prefixed(file.name):
                    inner += self._walk(self._unzipped(file.path), file.name.with_suffix(""))
            else:
                inner.append(file)
        return inner

    def _walk(
        self, folder: Path, name: PurePosixPath, above: frozenset[Path] = frozenset()
    ) -> Iterator[DataFile]:
        """Yield the files under `folder`. A link back to a folder `above` it is not followed."""
        above |= {folder.resolve()}
        for path in _sorted_contents(folder):
            if path.is_dir() and path.resolve() not in above:
                yield from self._walk(path, name / path.name, above)
            elif path.name.lower().endswith(".tar.gz"):
                yield DataFile(path, name / path.name)
            elif path.is_file():
                with errors_prefixed(name / path.name):
                    file = self.unpacked(_data_file(path, name))
                yield file

    def unpacked(self, file: DataFile) -> DataFile:
        """Return a decompressed copy of a gzip file, or any other `file` as it is."""
        if file.path.suffix.lower() != ".gz":
            return file
        target = self._new_folder() / file.name.name
        with (
            library_errors_reported("gzip"),
            gzip.open(file.path) as packed,
            target.open("wb") as plain,
        ):
            while block := packed.read(1 << 20):
                self._count_bytes(len(block))
                plain.write(block)
        return DataFile(target, file.name)

    def _unzipped(self, path: Path) -> Path:
        """Extract a zip file into a new folder, and return that folder."""
        folder = self._new_folder()
        with library_errors_reported("zip"), zipfile.ZipFile(path) as archive:
            if len(archive.infolist()) > _MAX_FILES:
                raise ThermoHDError(f"it holds over {_MAX_FILES:,} files, which is the limit")
            self._count_bytes(sum(member.file_size for member in archive.infolist()))
            archive.extractall(folder)
        return folder

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def _count_bytes(self, size: int) -> None:
        """Add `size` to the bytes unpacked so far, and refuse to go over the limit."""
        self._bytes += size
        if self._bytes > MAX_BYTES:
            raise ThermoHDError(f"it unpacks to over {MAX_BYTES >> 30} GB, which is the limit")
