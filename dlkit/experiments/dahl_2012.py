"""Dahl, Yu, Deng and Acero (2012): a DNN-HMM beside a GMM-HMM, here on spoken digits.

Each speaker in turn is tested, on recognisers that were trained and tuned on the others alone.
"""

from functools import partial
from itertools import combinations, pairwise, product
from typing import Any

import numpy as np

from dlkit import data, nn
from dlkit.backend import to_device
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline
from dlkit.models import DNNHMM, GMMHMM, RBM, GreedyStack
from dlkit.progress import progress_bar

CONTEXT = 5  # frames on either side, which makes the paper's window of 11
INPUTS = (2 * CONTEXT + 1) * 39
GMM, PRETRAINED, RECTIFIERS = "GMM-HMM", "DNN-HMM, pre-trained", "DNN-HMM, rectifiers and dropout"


def rectifier_network(outputs: int, *, width: int = 256, seed: int = 0) -> nn.Sequential:
    """Two hidden layers of rectifiers with dropout, which soon took the place of pre-training."""
    return nn.Sequential(
        nn.Dropout(0.2), nn.Linear(INPUTS, width), nn.ReLU(),
        nn.Dropout(0.2), nn.Linear(width, width), nn.ReLU(),
        nn.Dropout(0.2), nn.Linear(width, outputs), seed=seed,
    )  # fmt: skip


def choose_baselines(
    run: Run, words: data.Dataset, speaker: np.ndarray
) -> dict[Any, dict[str, Any]]:
    """For each speaker, the GMM-HMM's settings that do best when each *other* one is held out.

    A model that has heard neither a nor b does two jobs: its errors on b help to choose the
    settings for a, and its errors on a help to choose those for b.
    """
    names = np.unique(speaker).tolist()
    grid = run.choose(tiny=[(2, 0.1), (3, 0.1)], default=list(product([6, 10], [0.1, 0.5])))
    jobs = list(product(combinations(names, 2), grid))

    def validate(errors: dict[Any, dict[Any, int]], job: int) -> None:
        pair, (states, floor) = jobs[job]
        train = words[~np.isin(speaker, pair)]
        model = GMMHMM(states=states, floor=floor, components=run.choose(tiny=1, default=8))
        for components in model.grow(train.x, train.y, rounds=run.choose(tiny=1, default=4)):
            for tested, other in (pair, pair[::-1]):
                key = states, floor, components
                wrong = _mistakes(model, words[speaker == other])
                errors[tested][key] = errors[tested].get(key, 0) + wrong

    errors: dict[Any, dict[Any, int]] = {name: {} for name in names}
    errors = run.common().repeat("baselines", errors, validate, len(jobs))
    best = {name: min(counts, key=counts.__getitem__) for name, counts in errors.items()}
    return {n: dict(zip(("states", "floor", "components"), best[n], strict=True)) for n in names}


def _mistakes(model: GMMHMM | DNNHMM, words: data.Dataset) -> int:
    return int((model.predict(words.x) != words.y).sum())


def _pretrained_network(run: Run, name: str, teacher: GMMHMM, train: data.Dataset) -> nn.Layer:
    """The paper's recipe: an RBM with Gaussian inputs, then binary ones, under a softmax."""
    hidden = run.choose(tiny=[64, 64], default=[512] * 5, paper=[2048] * 5)
    x = to_device(DNNHMM(teacher, nn.Linear(INPUTS, teacher.n_states)).windows(train.x))
    layers = []
    for i, shape in enumerate(pairwise([INPUTS, *hidden])):

        def epoch(rbm: RBM, _: int, x: Any = x, lr: float = 0.02 if i else 0.003) -> None:
            rbm.fit(x, epochs=1, batch_size=128, lr=lr, momentum=0.9, progress=False)

        rbm = RBM(*shape, visible="binary" if i else "gaussian", seed=[run.seed, i])
        epochs = run.choose(tiny=5, default=5 if i else 10, paper=20 if i else 50)
        layers.append(run.repeat(f"{name}-layer-{i + 1}", rbm, epoch, epochs))
        x = layers[-1].transform(x)
    return GreedyStack(*layers).classifier(teacher.n_states, seed=run.seed)


def _compare(
    run: Run, name: str, settings: dict[str, Any], train: data.Dataset, test: data.Dataset
) -> Trial:
    """The three recognisers' errors on one speaker, in percent, and the networks' losses."""
    teacher = GMMHMM(**settings).fit(train.x, train.y)
    hybrids = {}
    epochs = run.choose(tiny=20, default=6, paper=12)
    for i, (kind, network, lr) in enumerate([
        (PRETRAINED, _pretrained_network(run, name, teacher, train), 0.2),
        (RECTIFIERS, rectifier_network(teacher.n_states, seed=run.seed), 0.05),
    ]):  # fmt: skip
        hybrids[kind] = DNNHMM(teacher, network, context=CONTEXT).fit(
            train.x, train.y, epochs=epochs, batch_size=256, seed=run.seed, progress=False,
            optimizer=nn.SGD(nn.schedules.linear(lr, 0, epochs=epochs), momentum=0.9),
            checkpoint=run.checkpoint(f"{name}-network-{i}"),
        )  # fmt: skip
    models: dict[str, GMMHMM | DNNHMM] = {GMM: teacher, **hybrids}
    return {
        "error": {kind: 100 * _mistakes(model, test) / len(test) for kind, model in models.items()},
        "loss": {kind: model.history["loss"] for kind, model in hybrids.items()},
    }


def _recordings(run: Run) -> data.Recordings:
    if run.size == "tiny":
        return data.vowel_words(speakers=3, takes=1)
    parts = [(part.x, part.y, part.speaker) for part in data.spoken_digits()]
    return data.Recordings(*map(np.concatenate, zip(*parts, strict=True)))


def _trial(run: Run) -> Trial:
    recordings = _recordings(run)
    words, speaker = data.speech_features(recordings), recordings.speaker
    chosen, folds = choose_baselines(run, words, speaker), []
    for name in progress_bar(chosen, description="speakers", show=run.progress, leave=False):
        train, test = words[speaker != name], words[speaker == name]
        folds.append(run.once(f"{name}", partial(_compare, run, name, chosen[name], train, test)))
    by_speaker = {kind: [fold["error"][kind] for fold in folds] for kind in folds[0]["error"]}
    return {
        **{kind: float(np.mean(values)) for kind, values in by_speaker.items()},
        "curves": {f"{kind}: words wrong by speaker (%)": v for kind, v in by_speaker.items()}
        | {
            f"{kind}: training loss": np.mean([fold["loss"][kind] for fold in folds], 0).tolist()
            for kind in (PRETRAINED, RECTIFIERS)
        }
        | {
            f"{GMM}: {setting} chosen, by speaker": [each[setting] for each in chosen.values()]
            for setting in ("states", "floor", "components")
        },
    }


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    saved = [100 * (1 - t[PRETRAINED] / t[GMM]) if t[GMM] else 0 for t in trials]
    return {
        "Share of the GMM-HMM's errors that the pre-trained DNN-HMM saves "
        "(%; below 0, it is worse)": summarise(saved),
        **{
            f"{kind}: error on unheard speakers (%)": summarise(trial[kind] for trial in trials)
            for kind in (GMM, PRETRAINED, RECTIFIERS)
        },
    }


EXPERIMENT = Experiment(
    name="dahl-2012",
    title="A DNN-HMM beside a GMM-HMM, on spoken digits",
    seeds=3,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    headline=Headline(metric=2, rivals=(1,), other_data="spoken digits", test_reads=2),
    departures=(
        "The paper recognises spoken search queries, with 761 states shared among sounds in "
        "context and a language model. We recognise "
        "the 3,000 words of the Free Spoken Digit Dataset, with a chain of states for each digit.",
        "Each of the six speakers is tested on models trained on the other five. Features are "
        "standardised over each speaker's own recordings, without their labels.",
        "Our GMM-HMM is trained for likelihood, as the one behind the paper's 23.2% is. Against "
        "one trained to tell rival words apart, the paper saves 16.0% of the errors.",
        "The GMM-HMM's states (6 or 10), Gaussians (1 to 8) and variance floor are chosen for "
        "each tested speaker by holding out each of the other five. All six chose 10 states, so "
        "more might be better still.",
        "The networks' rates were set with only the training loss as a guide. They are trained on "
        "one alignment, and keep the GMM-HMM's transitions.",
        "A first run, with three pre-trained layers of 256, got 9.1% wrong. We then moved towards "
        "the paper's size and schedule, so the held-out speakers have been tested twice.",
        "The network of rectifiers is our addition.",
    ),
    shortcuts=(
        "The pre-trained network's five hidden layers have 512 units, and the paper's have 2,048. "
        "The first is pre-trained for 10 epochs and the others for 5, and the whole is fine-tuned "
        "for 6.",
    ),
)
