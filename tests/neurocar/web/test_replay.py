"""The replay page, in a real browser."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from drawn_tasks import straight_on
from support import QUICK, neurocar

from neurocar import InputError, evaluate, replay, tournament, train
from neurocar.experiments import EnvChoice
from neurocar.racing import load_race
from neurocar.scenes.race import RaceScene
from neurocar.scenes.scene import View
from neurocar_env import load_track

DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 740}
NOTEBOOK = Path(__file__).parents[3] / "examples" / "replay.ipynb"


@pytest.fixture(scope="module")
def browser():
    if QUICK:
        pytest.skip("slow: NEUROCAR_CI_TESTS=1 runs it")
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def visit(browser):
    """Opens a file, paused. The test fails if the page throws, or asks for anything but itself."""
    problems = []
    context = browser.new_context(offline=True)

    def opened(path, viewport=DESKTOP):
        page = context.new_page()
        page.set_viewport_size(viewport)
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
        page.on("request", lambda request: None if request.url == path.as_uri() else problems.append(request.url))
        page.goto(path.as_uri())
        page.frames[-1].click("#play")
        return page

    yield opened
    context.close()
    assert not problems


@pytest.fixture(scope="module")
def default_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    train(out=folder / "run")
    neurocar("replay", folder / "run", "-o", folder / "run.html")
    return folder / "run.html"


def slide(page, name, value):
    page.eval_on_selector(name, "(it, value) => { it.value = value; it.dispatchEvent(new Event('input')) }", value)


def picture(page, selector="#stages canvas"):
    return page.eval_on_selector(selector, "canvas => canvas.toDataURL()")


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_every_control_changes_what_is_shown(visit, default_page, viewport):
    assert default_page.stat().st_size < 5e6
    page = visit(default_page, viewport)
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
    assert page.inner_text("#chapter-name") == "Generation 1" and page.is_visible("#lineage")
    seen = [picture(page)]
    for act in (
        lambda: slide(page, "#chapter", 6),
        lambda: slide(page, "#time", 4),
        lambda: page.select_option("#car", index=1),
        lambda: page.set_checked("#follow", not page.is_checked("#follow")),
        lambda: page.uncheck("#rays"),
    ):
        act()
        assert picture(page) not in seen
        seen.append(picture(page))
    network = picture(page, "#network")
    slide(page, "#time", 1)
    assert picture(page, "#network") != network and "rank 2" in page.inner_text("#about")
    slide(page, "#chapter", 99)
    assert page.inner_text("#chapter-name") == "Hall of fame" and page.locator("#standings li").count() > 2


def test_a_race_shows_the_laps_that_eval_times(visit, tmp_path):
    page = visit(replay(["rule-based", "racer"], tmp_path / "race.html").output)
    slide(page, "#time", 1000)
    names = page.locator("#standings b").all_inner_texts()
    assert names == ["racer", "rule-based"]
    for index, name in enumerate(names):
        page.select_option("#car", index=index)
        assert f"{evaluate(name, episodes=1).lap_time:.2f} s" in page.inner_text("#about")


def test_the_page_shows_the_words_of_the_frames(visit, tmp_path):
    drivers = ["rival", "rule-based", straight_on]
    page = visit(replay(drivers, tmp_path / "race.html").output)
    page.select_option("#car", label="rival")
    scene = RaceScene(load_race(drivers, EnvChoice()))
    scene.chosen = 0
    for seconds, steps in [(0, 0), (5, 150), (1000, 10**4)]:
        slide(page, "#time", seconds)
        scene.advance(steps)
        frame = scene.frame(View())
        lines = [" ".join(line.split()) for line in page.locator("#standings li").all_inner_texts()]
        assert lines == [f"{row.name} {row.status}" for row in frame.standings]
        assert page.inner_text("figcaption") == frame.note
        if scene.race.racers[0].running:
            shown = zip(*(page.locator(f"#figures {tag}").all_text_contents() for tag in ("dt", "dd")), strict=True)
            assert dict(shown) == frame.figures
    page.select_option("#car", label="straight_on")
    assert page.inner_text("#about").startswith("straight_on crashed after") and frame.note


def test_names_stay_text(visit, tmp_path):
    name = "<img src=x onerror=alert(1)><!--<script>&amp;'"
    np.savetxt(track := tmp_path / f"{name}.csv", load_track("oval").centerline, delimiter=",")
    run = train(track=track, population=6, generations=2, out=tmp_path / f"run{name}")
    title = f"</title></script>{name}"
    for page, words in [
        (visit(replay(run, tmp_path / "a.html").output), f"run{name} on {name}"),
        (visit(replay([run, "racer"], tmp_path / "b.html", title=title).output), title),
    ]:
        assert page.title() == page.inner_text("h1") == words and page.locator("img").count() == 1
    assert f"run{name}" in page.inner_text("#standings")


@pytest.mark.parametrize(
    "options",
    [
        {"preset": "highway"},
        {"preset": "mirror", "algo": "neat"},
        {"env": "NeuroCar-Race-v0", "algo": "es", "settings": {"env.cars": 2, "network.recurrent": True}},
    ],
)
def test_other_kinds_of_run_play(visit, tmp_path, options):
    run = train(**options, population=12, generations=2, out=tmp_path / "run")
    page = visit(replay(run, tmp_path / "a.html").output)
    for chapter in range(3):
        slide(page, "#chapter", chapter)
        start = picture(page)
        slide(page, "#time", 3)
        assert picture(page) != start


def test_the_notebook_runs_and_its_replays_play_inline(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = [cell for cell in json.loads(NOTEBOOK.read_text())["cells"] if cell["cell_type"] == "code"]
    first, *others = ("".join(cell["source"]) for cell in cells)
    exec(first, names := {})
    for source in others:
        (output := tmp_path / "cell.html").write_text(eval(source, names)._repr_html_(), encoding="utf-8")
        frame = visit(output).frames[-1]
        start = picture(frame)
        slide(frame, "#time", 5)
        assert picture(frame) != start


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["racer", "a.mp4"], ".html"), (["racer", "no/a.html"], "no folder"), ([[], "a.html"], "name a run")],
)
def test_a_wrong_request_is_named(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        replay(*arguments)
    assert not list(tmp_path.iterdir())


def test_a_tournaments_report_fits_a_phone(visit, tmp_path):
    result = tournament(["racer", "rule-based", "<b>nobody" * 9], settings={"env.time_limit": 2}, out=tmp_path)
    page = visit(tmp_path / "report.html", PHONE)
    assert page.locator("tbody td:nth-child(2)").all_inner_texts() == [row.name for row in result.table]
    assert page.inner_text("#tournament li b") == "<b>nobody" * 9
    assert page.locator("#standings li").count() == 2
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
