import base64
import itertools
import json
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.ndimage import center_of_mass

from dlkit import data, viz
from dlkit.viz import precompute as driver
from dlkit.viz.packing import Packer
from dlkit.viz.streaming import Stream
from dlkit.viz.widget import widget


def unpack(text):
    """The runs in packed text, with every reference to the pool followed."""
    packed = json.loads(text)

    def follow(value):
        if isinstance(value, dict) and "$" in value:
            return follow(packed["pool"][value["$"]])
        if isinstance(value, dict):
            return {key: follow(part) for key, part in value.items()}
        return [follow(part) for part in value] if isinstance(value, list) else value

    return follow(packed["runs"])


@viz.live(n=viz.Slider("n", [1, 2, 3], value=2), word=viz.Choice("Word", ["a", "b"]), play="Step")
def counting(n, word):
    for step in range(n + 1):
        yield [viz.Curves({word: np.arange(40.0)}, cursor=step), viz.Status(f"{n}{word}{step}")]


@pytest.mark.parametrize("chunk", [1, 10**6])
def test_each_setting_finds_its_own_frames(monkeypatch, chunk):
    monkeypatch.setattr(driver, "CHUNK", chunk)
    results = driver.precompute(counting)["en"]
    chunks = [unpack(zlib.decompress(base64.b64decode(text))) for text in results["chunks"]]
    last = [run[-1][1]["text"] for runs in chunks for run in runs]
    assert last == ["1a1", "1b1", "2a2", "2b2", "3a3", "3b3"]
    assert results["starts"] == ([0, 1, 2, 3, 4, 5] if chunk == 1 else [0])


@pytest.mark.parametrize("chunk", [1, 10**6])
def test_a_notch_that_changes_nothing_is_refused(monkeypatch, chunk):
    monkeypatch.setattr(driver, "CHUNK", chunk)

    def figure(values):
        curve = lambda n: [viz.Curves({"y": np.arange(40.0) * min(n, 2)})]  # noqa: E731
        return viz.live(n=viz.Slider("Slope", values))(curve)

    assert driver.precompute(figure([1, 2]))["en"]["chunks"]
    with pytest.raises(ValueError, match="moving 'Slope' from 2 to 3 changes nothing"):
        driver.precompute(figure([1, 2, 3]))


def test_a_player_that_changes_nothing_is_refused():
    figure = viz.live(play="Step")(lambda: [[viz.Status("same")]] * 3)
    with pytest.raises(ValueError, match="playing 'Step' changes nothing"):
        driver.precompute(figure)


def test_too_many_settings_are_refused_before_any_runs():
    figure = viz.live(a=viz.Slider("a", range(50)), b=viz.Slider("b", range(50)))(
        lambda a, b: 1 / 0
    )
    with pytest.raises(ValueError, match="2,500 settings"):
        driver.precompute(figure)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(arrays(float, array_shapes(min_dims=3, max_dims=3), elements=st.integers(-999, 999)))
def test_packed_images_are_right_to_half_a_grey_level(images):
    packer = Packer()
    packer.add([[viz.Images(images)]])
    packed = unpack(packer.text())[0][0][0]["images"]
    levels = np.reshape(packed["steps"], (-1, images.shape[-1])).cumsum(0).cumsum(1)
    level = (packed["high"] - packed["low"]) / 255
    restored = packed["low"] + level * levels.reshape(packed["shape"])
    np.testing.assert_allclose(restored, images, rtol=0, atol=level / 2 + 1e-9)


def test_a_curve_shared_by_many_frames_is_stored_once():
    y = np.random.default_rng(0).random(2000)
    one, many = Packer(), Packer()
    one.add([[viz.Curves({"y": y})]])
    many.add([[viz.Curves({"y": y}, cursor=step)] for step in range(50)])
    assert len(many.text()) < 1.5 * len(one.text())


def test_a_diverged_run_still_packs():
    packer = Packer()
    packer.add([[viz.Curves({"y": [1, np.inf, np.nan]}), viz.Plane(field=np.full(4, np.nan))]])
    assert unpack(packer.text())[0][0][0]["series"] == [["y", [[0, 1, 2], [1, None, None]]]]


def test_in_jupyter_a_control_calls_the_function():
    controls, stage, _ = widget(counting).children
    assert unpack(stage.packed)[0][-1][1]["text"] == "2a2"
    controls.children[0].value, controls.children[1].value = 3, "b"
    assert unpack(stage.packed)[0][-1][1]["text"] == "3b3"


def status_of(packed):
    return [frame[-1]["text"] for frame in unpack(packed)[0]]


def ask(stream, **request):
    reply = json.loads(stream.answer(json.dumps(request)))
    return reply.get("problem") or status_of(reply["packed"])


@viz.live(
    by=viz.Slider("Stride", [1, 2], limits=(1, 9)),
    origin=viz.Choice("From", [0, 100], precomputed=False),
    own=viz.Points(reset_by=["origin"]),
    play="Step",
    steer=["by", "own"],
)
def walking(by, origin, own, endless=False):
    for _ in itertools.count() if endless else range(3):
        changes = yield [viz.Status(f"{origin} {len(own or ())}")]
        by, own = (changes["by"], changes["own"]) if changes else (by, own)
        origin += by


FIRST = {name: {"index": 0} for name in walking.controls}
TWO_POINTS = {"own": [[0, 0, 0], [1, 1, 1]]}


def test_a_control_that_is_not_precomputed_costs_the_build_nothing():
    (chunk,) = driver.precompute(walking)["en"]["chunks"]
    runs = unpack(zlib.decompress(base64.b64decode(chunk)))
    assert [run[-1][0]["text"] for run in runs] == ["2 0", "4 0"]


def test_an_endless_run_is_steered_without_starting_again():
    stream = Stream(walking)
    assert [ask(stream, start=FIRST), *(ask(stream) for _ in range(4))][-1] == ["4 0"]
    assert ask(stream, steer=FIRST | {"by": {"own": 7}, "own": TWO_POINTS}) == ["11 2"]
    assert ask(stream) == ["18 2"]
    assert ask(stream, start=FIRST | {"origin": {"index": 1}}) == ["100 0"]


def test_a_slow_run_arrives_in_parts_that_make_the_whole():
    stream, said = Stream(counting), []
    stream.start({"n": {"index": 2}, "word": {"index": 1}})
    while not stream.done:
        said.append(status_of(stream.take(seconds=-1)))
    assert said == [["3b0"], ["3b1"], ["3b2"], ["3b3"], []]


@pytest.mark.parametrize("number", [0, 10, 2.5, None])
def test_a_number_that_a_slider_cannot_take_is_refused_in_words(number):
    said = ask(Stream(walking), start=FIRST | {"by": {"own": number}})
    assert said == "Stride takes a whole number from 1 to 9."


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(-1e4, 1e4), min_size=4, max_size=6, unique=True))
def test_a_slider_accepts_each_of_its_own_stops(numbers):
    low, *values, high = sorted(numbers)
    slider = viz.Slider("x", values, limits=(low, high))
    assert set(numbers) <= {slider.read({"own": stop}) for stop in slider.stops()}


@pytest.mark.parametrize(("top", "left", "size"), [(0, 0, 10), (15, 17, 8), (1, 1, 26)])
def test_a_drawing_is_sized_and_placed_as_mnist_is(top, left, size):
    levels = np.zeros((28, 28))
    levels[top : top + size, left : left + size // 2] = 255
    image = viz.Pad("Digit", "ab", list).read({"own": levels.ravel().tolist()})
    assert image.dtype == np.float32 and image.max() == 1
    assert abs(np.sum(image.max(axis=1) > 0.5) - 20) <= 1
    digits = data.mnist_sample()[1].x[:200, 0].mean(axis=0)
    np.testing.assert_allclose(center_of_mass(image), center_of_mass(digits), atol=0.2)


def test_in_jupyter_drawn_points_steer_a_run_and_new_data_drops_them(monkeypatch):
    controls, stage, _ = widget(walking).children
    sent = []
    monkeypatch.setattr(stage, "send", sent.append)
    for _ in range(3):
        stage._handle_custom_msg({}, [])
    stage.own = {"own": TWO_POINTS}
    assert [status_of(message["packed"]) for message in sent[-2:]] == [["3 0"], ["4 2"]]
    stage.own = {"own": {"own": []}}
    assert sent[-1] == {"problem": "Draw at least one point of each class."}
    controls.children[1].value = 100
    assert (stage.own, status_of(stage.packed)) == ({}, ["100 0"])


def test_a_figure_that_a_browser_could_not_import_says_so():
    assert viz.live(on=viz.Toggle("On"))(lambda on: []).not_in_browser
    assert not walking.not_in_browser
