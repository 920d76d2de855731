import itertools
import json
import os
import shutil
import subprocess
from dataclasses import asdict
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import thermohd
from thermohd import ThermoHDError
from thermohd.flow.build_folder import BUILT_IN_MODEL
from thermohd.flow.target import Target
from thermohd.rtl.spec.descriptor import descriptor_of

HOSTILE = ["<img src=x onerror=alert(1)>", '"&amp; {{ 7*7 }} $x^$', "é</table>"]


class Page(HTMLParser):
    """Its tags, and the pieces of text that follow each element with an id."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.text, self._under = [], {}, None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._under = None if tag == "h2" else dict(attributes).get("id", self._under)

    def handle_data(self, data):
        if data.strip():
            self.text.setdefault(self._under, []).append(" ".join(data.split()))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    y = np.arange(150) % 3
    frame = pd.DataFrame(rng.normal(size=(150, 3)) + 2 * np.eye(3)[y], columns=HOSTILE)
    frame.assign(label=np.array(HOSTILE)[y]).to_csv(folder / "d.csv")
    tuned = thermohd.tune(folder / "d.csv", folder / "m.thd", trials=4, dim=64, board="icebreaker")
    return (
        folder,
        tuned,
        thermohd.report(folder / "m.thd", folder / "d.csv", folder / "r.html", limit=9),
    )


def test_the_page_shows_the_held_out_score_and_escapes_the_users_text(made):
    _, tuned, result = made
    page = Page(result.page.read_text(encoding="utf-8"))
    assert (result.accuracy, result.mismatches, result.board) == (tuned.accuracy, 0, "icebreaker")
    assert f"Accuracy {100 * tuned.accuracy:.1f} % on 30 samples" in page.text["verdict"][0]
    assert page.text["confusion"][:3] == sorted(HOSTILE)
    counts = [int(cell) for cell in page.text["confusion"] if cell.isdigit()]
    assert counts == tuned.confusion[tuned.confusion > 0].tolist()
    assert "9 samples: 0 mismatches" in page.text["verification"][0]
    assert len(page.text["pareto"]) >= 8 + 7 * len(tuned.pareto)
    links = [a[key] for _, a in page.tags for key in ("src", "href") if key in a]
    assert len(links) == 3 and all(link.startswith("data:") for link in links)


def test_a_browser_renders_the_page(made):
    if (browser := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not installed")
    folder, _, result = made
    # The page forbids scripts, so a page around it does the looking.
    (folder / "probe.html").write_text(
        """<iframe src="r.html" width="400" onload="const d = this.contentDocument;
        document.body.textContent = JSON.stringify({images: [...d.images].map(i => i.naturalWidth),
        headings: d.querySelectorAll('h2').length, overflow: d.documentElement.scrollWidth > 400,
        first: d.querySelector('#confusion tbody th').innerText})"></iframe>"""
    )
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
    command = [browser, "--headless", "--disable-gpu", "--allow-file-access-from-files", *quiet]
    command += [f"--user-data-dir={folder / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    run = subprocess.run(
        [*command, "--dump-dom", (folder / "probe.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    )
    seen = json.loads(Page(run.stdout).text[None][0])
    assert (seen["headings"], seen["overflow"], seen["first"]) == (8, False, min(result.recall))
    assert len(seen["images"]) == 2 and min(seen["images"]) > 500


def test_a_model_no_better_than_guessing_says_so(rng, tmp_path):
    data = rng.normal(size=(100, 5)), np.arange(100) % 4 == 0
    model = thermohd.convert(
        {"class_vectors": rng.normal(size=(2, 5)), "labels": [False, True]}, data
    ).model
    result = thermohd.report(model, data, tmp_path / "r.html", limit=2)
    assert "no better than" in Page(result.page.read_text(encoding="utf-8")).text["verdict"][0]


def test_another_models_build_is_refused(made, tmp_path):
    model, data = made[0] / "m.thd", made[0] / "d.csv"
    plan, image = Target(board="icebreaker").plan_and_image(thermohd.load(model))
    record = {"board": asdict(plan.board), "design": descriptor_of(plan.design, plan.clock_mhz)}
    (tmp_path / "thermohd.json").write_text(json.dumps(record | {"model": image.model ^ 1}))
    shutil.copy(model, tmp_path / BUILT_IN_MODEL)
    with pytest.raises(ThermoHDError, match="no build of this model"):
        thermohd.report(model, data, tmp_path / "r.html", build=tmp_path)


def test_a_stand_alone_model_is_shown_with_its_own_rate_alarms_and_runs(rng, tmp_path):
    for part, label, n in itertools.product(("train", "test"), ("ok", "jam"), range(3)):
        (folder := tmp_path / "d" / part / label).mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / f"{n}.csv", rng.integers(50, size=(40, 2)) + 90 * len(label), "%d", ",")
    target = {"board": "icebreaker", "standalone": "spi"}
    model = thermohd.train(tmp_path / "d", window=4, dim=32, **target).model
    page = thermohd.report(model, tmp_path / "d", tmp_path / "r.html", limit=2).page.read_text(
        "utf-8"
    )
    rate = thermohd.estimate(model, **target).samples_per_second
    assert rate < thermohd.estimate(model, board="icebreaker").samples_per_second
    assert f"{rate:,.0f} samples/s from pin to pin" in page and "120, in 12 runs" in page
    assert "raise the alarm</th><td>jam<" in page
