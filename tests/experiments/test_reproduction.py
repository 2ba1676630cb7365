import json
import os
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from typer.testing import CliRunner

import dlkit
from dlkit import nn, resources
from dlkit.cli import app
from dlkit.errors import UserError
from dlkit.experiments import experiment, records
from dlkit.experiments import run as runs
from dlkit.experiments.reproduction import reproduce

SQUARES = experiment.Experiment(
    name="squares",
    title="Squares",
    seeds=4,
    trial=lambda run: {"square": run.seed**2},
    metrics=lambda trials: {"Sum": {"paper": None, "ours": sum(t["square"] for t in trials)}},
    curves=lambda trials: {"squares": [t["square"] for t in trials]},
    departures=("It has no paper.",),
)


def test_an_interrupted_run_resumes_without_repeating_a_seed(tmp_path):
    started = []

    def trial(run):
        started.append(run.seed)
        if len(started) == 3:
            raise KeyboardInterrupt
        return SQUARES.trial(run)

    with pytest.raises(KeyboardInterrupt):
        reproduce(replace(SQUARES, trial=trial), tmp_path)
    record, path = reproduce(replace(SQUARES, trial=trial), tmp_path)
    assert started == [0, 1, 2, 2, 3]
    assert record.curves == {"squares": [0, 1, 4, 9]}
    assert list(tmp_path.iterdir()) == [path]
    assert records.load(path) == record


def test_pages_show_a_published_run_or_say_there_is_none(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "RESULTS", tmp_path)
    assert "not yet run" in records.markdown("squares")
    reproduce(SQUARES, tmp_path)
    assert "| Sum | 14 |" in records.markdown("squares")
    reproduce(replace(SQUARES, metrics=lambda _: {"Sum": {"paper": 15, "ours": 14}}), tmp_path)
    assert "| Sum | 15 | 14 |" in records.markdown("squares")
    assert "- It has no paper." in records.markdown("squares")


def test_a_record_from_a_later_release_is_refused(tmp_path):
    (tmp_path / "r.json").write_text(json.dumps({"format": records.FORMAT + 1}))
    with pytest.raises(UserError, match="newer dlkit"):
        records.load(tmp_path / "r.json")


@pytest.mark.parametrize("name", experiment.NAMES)
def test_each_published_record_describes_its_experiment(name):
    record, declared = records.published(name), experiment.find(name)
    if record is None:
        pytest.skip("not yet run")
    size = "paper" if "--paper-schedule" in record.command else "default"
    assert record.departures == declared.departures_at(size)
    assert record.command.startswith(f"dlkit reproduce {name}") and "--tiny" not in record.command


def test_the_command_lists_and_names_the_experiments():
    assert "rumelhart-1986" in CliRunner().invoke(app, ["reproduce", "--list"]).output
    with pytest.raises(UserError, match="Choose from: rumelhart-1986"):
        CliRunner().invoke(app, ["reproduce", "rumelhart"], catch_exceptions=False)


def test_a_long_loop_resumes_in_the_middle(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "SAVE_EVERY", -1)
    calls = []

    def step(state, i):
        calls.append(i)
        if len(calls) == 3:
            raise KeyboardInterrupt
        state.append(i)

    with pytest.raises(KeyboardInterrupt):
        runs.Run(folder=tmp_path).repeat("loop", [], step, 4)
    assert runs.Run(folder=tmp_path).repeat("loop", [], step, 4) == [0, 1, 2, 3]
    assert calls == [0, 1, 2, 2, 3]


def test_common_work_is_done_once_for_all_the_seeds(tmp_path):
    made = []

    def trial(run):
        return run.common().once("table", lambda: made.append(run.seed) or {"square": 7})

    record, _ = reproduce(replace(SQUARES, trial=trial), tmp_path)
    assert made == [0] and record.curves == {"squares": [7] * 4}


@pytest.mark.parametrize("first", [0, 2])
def test_the_first_seeds_weights_are_kept_beside_the_record(first, tmp_path):
    def trial(run):
        run.ship("layer", nn.Linear(3, 2, seed=run.seed))
        return SQUARES.trial(run)

    reproduce(replace(SQUARES, trial=trial, first_seed=first), tmp_path)
    kept = dlkit.load(tmp_path / "weights" / "layer.safetensors").weight.data
    np.testing.assert_allclose(kept, nn.Linear(3, 2, seed=first).weight.data, rtol=1e-3)


def test_seeds_that_chose_the_recipe_are_left_out_and_the_others_keep_their_numbers(tmp_path):
    fresh = replace(
        SQUARES,
        first_seed=2,
        trial=lambda run: {"seed": run.seed, "square": run.seed**2, "curves": {"loss": [run.seed]}},
        curves=experiment.curves_by_seed,
    )
    record, _ = reproduce(fresh, tmp_path, seeds=2)
    assert record.seeds == [2, 3]
    assert record.metrics["Sum"]["ours"] == 4 + 9
    assert record.curves == {"loss, seed 2": [2], "loss, seed 3": [3]}


@pytest.mark.slow
@pytest.mark.parametrize("name", experiment.NAMES)
def test_each_experiment_resumes_to_the_same_result(name, tmp_path, monkeypatch):
    declared, replace_file, writes = experiment.find(name), os.replace, count(1)
    whole, _ = reproduce(declared, tmp_path / "whole", size="tiny", progress=False)

    def interrupting(source, target):
        replace_file(source, target)
        # At the 1st, 2nd, 4th, 8th... write: early stages and late ones, in a few sittings.
        if str(target).endswith(".safetensors") and next(writes).bit_count() == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(runs, "SAVE_EVERY", -1)
    monkeypatch.setattr(os, "replace", interrupting)
    resumed, sittings = None, 0
    while resumed is None:
        sittings += 1
        with suppress(KeyboardInterrupt):
            resumed, _ = reproduce(declared, tmp_path / "parts", size="tiny", progress=False)
    assert sittings > 1
    assert (resumed.metrics, resumed.curves) == (whole.metrics, whole.curves)
