"""Each experiment's tiny run learns enough to pass a bound that a broken method fails."""

import numpy as np
import pytest
from typer.testing import CliRunner

from dlkit import nn
from dlkit.cli import app
from dlkit.experiments import experiment, olshausen_1996, records
from dlkit.experiments.reproduction import reproduce
from dlkit.models import RBM, SparseCoder, _svm_dual

#: The start of a metric's label, and its range. A guess gets 90% of the digits wrong.
BOUNDS = {
    "rumelhart-1986": ("Family trees: training answers", 70, 100),
    "lecun-1989": ("Test error", 0, 45),
    "cortes-1995": ("Degree 4: test error", 0, 12),
    "lecun-1998": ("Test error", 0, 45),
    "lecun-1998-modern": ("distortions: test error at the end", 0, 50),
    "olshausen-1996": ("Share of an atom that its Gabor", 70, 100),  # random atoms have about 35
    "hinton-2006-dbn": ("Test error after up-down", 0, 35),
    "hinton-2006-classifier": ("Test error, pre-trained", 0, 35),
    "salakhutdinov-2008": ("CD-25: log p", -180, -100),  # independent pixels have about −203
    "hinton-2006-autoencoder": ("Autoencoder, 30 numbers: squared error", 0, 35),
    "hinton-2006-faces": ("Autoencoder: squared error", 0, 240),
    "vincent-2010": ("Three denoising layers", 0, 35),
    "erhan-2010": ("Test error, 3 hidden layers, pre-trained", 0, 35),
    "martens-2010": ("Training error: sparse start, Hessian-free", 0, 0.5),
    "martens-2010-rivals": ("Training error: sparse start, Hessian-free", 0, 1),
    "dahl-2012": ("DNN-HMM, pre-trained", 0, 55),
    "hochreiter-1997": ("LSTM by Adam: wrong answers", 0, 800),
    "glorot-2011": ("Three layers of rectifiers", 0, 35),
    "srivastava-2014": ("Dropout, rectifiers and max-norm", 0, 45),
    "nielsen-2015": ("4. Rectifiers", 0, 50),
    "ciresan-2011": ("Its three convolutional networks", 0, 60),
}


def has_learned(record):
    start, low, high = BOUNDS[record.name]
    (figure,) = (m["ours"] for label, m in record.metrics.items() if label.startswith(start))
    return low <= figure <= high


@pytest.mark.parametrize("name", experiment.NAMES)
def test_the_tiny_run_learns(name, tmp_path):
    arguments = ["reproduce", name, "--tiny", "--out", str(tmp_path)]
    assert "This run" in CliRunner().invoke(app, arguments, catch_exceptions=False).output
    record = records.load(tmp_path / f"{name}.json")
    assert all(np.isfinite(metric["ours"]) for metric in record.metrics.values())
    assert has_learned(record), record.metrics


def test_the_lasso_learns_beside_the_papers_sparse_coding(tmp_path):
    record, _ = reproduce(experiment.find("olshausen-1996"), tmp_path, size="tiny", progress=False)
    assert record.metrics["With the lasso: share of an atom explained (median, %)"]["ours"] >= 90


@pytest.mark.slow
@pytest.mark.parametrize("name", experiment.NAMES)
def test_it_learns_on_the_cupy_double(name, double, tmp_path):
    record, _ = reproduce(experiment.find(name), tmp_path, size="tiny", progress=False)
    assert record.backend == "cupy"
    assert all(np.isfinite(metric["ours"]) for metric in record.metrics.values())
    assert has_learned(record), record.metrics


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The SVM stopped")
@pytest.mark.parametrize("name", experiment.NAMES)
def test_a_method_that_learns_nothing_fails_the_bound(name, tmp_path, monkeypatch):
    add_grad = nn.Context.add_grad
    monkeypatch.setattr(nn.Context, "add_grad", lambda ctx, p, grad: add_grad(ctx, p, 0 * grad))
    monkeypatch.setattr(RBM, "update", lambda *_: None)
    monkeypatch.setattr(_svm_dual, "climb", lambda *_: iter([]))
    monkeypatch.setattr(SparseCoder, "update", lambda *_, **__: 0.0)
    monkeypatch.setattr(olshausen_1996, "update", lambda *_: None)
    record, _ = reproduce(experiment.find(name), tmp_path, size="tiny", progress=False)
    assert not has_learned(record), record.metrics
