"""Reading text with one sample on each line, for the n-gram encoder."""

import numpy as np

from thermohd.data.dataset import Samples
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.data_file import DataFile
from thermohd.readers.request import Request


def read_lines(file: DataFile, request: Request) -> Samples:
    """Return a sample for each line that is not blank."""
    file.check_size()
    with file.text(request.encoding) as opened:
        text = opened.read()
    if "\0" in text:
        raise ThermoHDError("it is not text in a usual encoding: give its --encoding")
    if not (lines := [line for line in text.split("\n") if line.strip()]):
        raise ThermoHDError("it is empty")
    return Samples(np.array(lines, object))
