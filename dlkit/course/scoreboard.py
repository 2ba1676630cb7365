"""The scoreboard: every experiment's published record, judged against its paper."""

from collections import Counter
from dataclasses import dataclass
from html import escape
from itertools import product
from pathlib import Path

from dlkit import languages
from dlkit.course import pages, scoreboard_plots
from dlkit.experiments import experiment, records
from dlkit.experiments.records import say
from dlkit.experiments.verdicts import Headline, Outcome, Verdict, margin
from dlkit.languages import N_, _

NOT_RUN = N_("not yet run")


@dataclass(frozen=True)
class Entry:
    """One experiment, its record if it has been run, and the chapter and section that show it."""

    experiment: experiment.Experiment
    record: records.Record | None
    chapter: Path | None
    anchor: str = ""

    @property
    def verdict(self) -> str:
        return self.experiment.headline.verdict(self.record) if self.record else NOT_RUN


def entries() -> list[Entry]:
    """Every experiment, in the order of the book."""
    texts = {chapter: chapter.read_text(encoding="utf-8") for chapter in pages.chapters()}

    def place_of(name: str) -> tuple[Path | None, str]:
        marks = (f"{{results}} {name}\n", f"reproduce {name}`")  # its table, or else its command
        for mark, (chapter, text) in product(marks, texts.items()):
            if mark in text:
                return chapter, ["", *pages.headings(text.partition(mark)[0])][-1]
        return None, ""

    every = [
        Entry(experiment.find(name), records.published(name), *place_of(name))
        for name in experiment.NAMES
    ]
    return sorted(every, key=lambda entry: (entry.chapter is None, str(entry.chapter)))


def markdown() -> str:
    """The whole scoreboard, for a notebook."""
    every = entries()
    sections = (f"## {entry.experiment.name}\n\n{details(entry)}" for entry in every)
    return "\n\n".join([overview(every), *sections])


def overview(every: list[Entry]) -> str:
    """The tally, a table of headlines, and a chart of those that can be compared."""
    table = [_("| Experiment | Paper | Ours |"), "|:--|--:|--:|", *map(_row, every)]
    parts = [_tally(every), "\n".join(table)]
    if gaps := [gap for entry in every if (gap := _gap(entry))]:
        parts += [
            _(
                "The chart shows how far each of our figures lies from its paper's, as a share of "
                "the paper's. The upright line is the paper, and right of it is worse. A bar is a "
                "95% interval over seeds, and a hollow dot is short of the paper."
            ),
            scoreboard_plots.gaps(gaps),
        ]
    return "\n\n".join(parts)


def details(entry: Entry) -> str:
    """All that is known of one experiment."""
    about, record = entry.experiment, entry.record
    opening = f"{_badge(entry)} {say(about.title + '.')}"
    if entry.chapter:
        link = f"{entry.chapter.name}#{entry.anchor}".rstrip("#")
        opening += " " + _("See [chapter {}]({}).").format(int(entry.chapter.name[:2]), link)
    if record is None:
        return f"{opening}\n\n{records.markdown(about.name)}"
    opening += f" <small>{_('{}, at commit {}').format(_seeds(record), record.commit)}</small>"
    parts = opening, records.markdown(about.name), scoreboard_plots.learning_curves(record)
    return "\n\n".join(filter(None, parts))


def _tally(every: list[Entry]) -> str:
    verdicts = Counter(entry.verdict for entry in every)
    counts = ", ".join(f"{v}: {verdicts[v]}" for v in (*Verdict, NOT_RUN) if verdicts[v])
    sentences = [_("**{} experiments. {}.**").format(len(every), _worded(counts.capitalize()))]
    runs = [(entry.experiment.headline, entry.record) for entry in every if entry.record]
    if matches := [h for h, record in runs if h.verdict(record) == Verdict.MATCHES]:
        plain = sum(not (h.other_data or h.later_methods or h.test_reads > 1) for h in matches)
        about = _(
            "Of the matches, {} used the paper's data and methods and read the test set once."
        )
        sentences.append(about.format(plain))
    if outcomes := Counter(h.outcome(record) for h, record in runs if h.rivals):
        about = _(
            "On tasks of our own, against rivals, the paper's method wins {}, draws {}, loses {}."
        )
        sentences.append(about.format(*(outcomes[outcome] for outcome in Outcome)))
    return " ".join(sentences)


def _row(entry: Entry) -> str:
    about, record = entry.experiment, entry.record
    link = f'<a href="#{about.name}">{escape(say(about.title))}</a> {_badge(entry)}'
    if record is None:
        return f"| {link} <small>{about.name}</small> | | |"
    label, metric = about.headline.of(record)
    notes = f"<small>{about.name} · {escape(say(label))} · {_seeds(record)}</small>"
    notes += "".join(
        f'<small class="caveat">{escape(note)}</small>' for note in _notes(about.headline, record)
    )
    paper = "–" if metric["paper"] is None else records.figure(metric["paper"])
    ours = records.plus_or_minus(metric["ours"], margin(record, metric))
    return f"| {link} {notes} | {paper} | {ours} |"


def _notes(headline: Headline, record: records.Record) -> list[str]:
    notes, metric = [], headline.of(record)[1]
    paper, matches = metric["paper"], headline.verdict(record) == Verdict.MATCHES
    if matches and paper is not None and headline.behind(metric["ours"], paper) > 0:
        notes.append(_("Our mean is worse than the paper's, though within our interval."))
    if headline.rivals:
        label, rival = headline.best_rival(record)
        about = _("It {} against the best rival. {}: {:.3g}.")
        notes.append(about.format(say(headline.outcome(record)), say(label), rival["ours"]))
    if headline.other_data:
        notes.append(_("Other data: {}.").format(say(headline.other_data)))
    if headline.later_methods:
        notes.append(_("Not in the paper: {}.").format(say(headline.later_methods)))
    if headline.test_reads > 1:
        notes.append(_(f"The last of {headline.test_reads} recipes scored on the test set."))
    return notes


def _gap(entry: Entry) -> scoreboard_plots.Gap | None:
    if entry.record is None:
        return None
    headline = entry.experiment.headline
    metric = headline.of(entry.record)[1]
    if metric["paper"] is None:
        return None
    percent = abs(metric["paper"]) / 100
    return scoreboard_plots.Gap(
        say(entry.experiment.title),
        behind=headline.behind(metric["ours"], metric["paper"]) / percent,
        margin=margin(entry.record, metric) / percent,
        short=entry.verdict == Verdict.SHORT,
    )


def _badge(entry: Entry) -> str:
    return f'<b class="verdict {entry.verdict.split()[0]}">{_worded(entry.verdict)}</b>'


def _seeds(record: records.Record) -> str:
    return _("1 seed") if len(record.seeds) == 1 else _(f"{len(record.seeds)} seeds")


def _worded(verdicts: str) -> str:
    return languages.translate(verdicts, "experiments", "interface")
