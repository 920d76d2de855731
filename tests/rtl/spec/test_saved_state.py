"""The array of words in which the exported C driver saves a model."""

import pytest

from tests.cases import geometry, random_model, with_extras
from thermohd import ThermoHDError
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.spec.saved_state import image_of_state, state_words

DESIGN = with_extras(Design(geometry(), Folding(input_lanes=1, steps=1, lanes=2)), learn=True)


@pytest.fixture
def image(rng):
    return MemoryImage.of(random_model(rng, DESIGN.geometry), DESIGN)


def test_a_state_reads_back_as_the_image_that_it_was_made_from(image, tmp_path):
    words = state_words(image)
    words.tofile(tmp_path / "state.bin")
    found = image_of_state(tmp_path / "state.bin")
    assert found.design == DESIGN and found.writes().tolist() == image.writes().tolist()
    assert words[-1] == image.model


def test_a_truncated_state_or_another_file_is_refused(image, tmp_path):
    contents, path = state_words(image).tobytes(), tmp_path / "state.bin"
    path.write_bytes(contents[:-4])
    with pytest.raises(ThermoHDError, match=f"has {len(contents) - 4:,} bytes.*{len(contents):,}"):
        image_of_state(path)
    path.write_bytes(b"label,x\n")
    with pytest.raises(ThermoHDError, match="is no state saved by"):
        image_of_state(path)
