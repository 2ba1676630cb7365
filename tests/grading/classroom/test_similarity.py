import random
import shutil

import pytest

from dlkit.grading.checks.assignment import Source, course_assignments, load
from dlkit.grading.classroom.marks.rows import Row
from dlkit.grading.classroom.people.matching import Person
from dlkit.grading.classroom.reports.similarity import Similarity
from dlkit.grading.runner import ExerciseResult, Result
from tests.grading.classroom.classes import BLANK, FULL, TOY, notebook, toy
from tests.grading.classroom.disguises import all_at_once

OWN = """\
def classify(X_train, y_train, X_test):
    labels = []
    for x in X_test:
        best, label = np.inf, None
        for k in range(2):
            centre = X_train[y_train == k].sum(axis=0) / np.count_nonzero(y_train == k)
            distance = np.sqrt(np.sum((x - centre) ** 2))
            if distance < best:
                best, label = distance, k
        labels.append(label)
    return np.array(labels)
"""
DISGUISED = (
    OWN.replace("centre", "mu")
    .replace("best", "smallest")
    .replace("X_test)", "X_test: np.ndarray)")
    .replace("    labels = []", '    """Mine."""\n    print("hi")\n\n    labels = [ ]  # results')
)


def matches(sources, assignment=None):
    similarity = Similarity(assignment or toy())
    for i, source in enumerate(sources):
        exercise = ExerciseResult("classify", 3, 3, "right", source=source)
        similarity.add(
            Row(Person(str(i), id=str(i)), "toy", "graded"), Result("graded", exercises=(exercise,))
        )
    return [(m.first.name, m.second and m.second.name) for m in similarity.matches()]


def test_a_renamed_copy_is_listed_and_costs_nothing(desk):
    files = {"ann.ipynb": notebook("alternative", classify=Source(OWN)), "cy.ipynb": FULL}
    scores = desk.grade(files | {"bob.ipynb": notebook(classify=Source(DISGUISED))})
    assert set(scores.values()) == {10}
    assert [(r["student"], r["matches"]) for r in desk.rows("similarity.csv")] == [
        ("ann", "bob"),
        ("cy", "the published solution"),
    ]
    assert "smallest" in desk.text("similarity-toy.html")


def test_short_answers_and_different_ones_are_not_listed():
    assert matches([toy().source("classify", "alternative")] * 2) == []
    assert matches([OWN, OWN.replace("np.sqrt", "np.abs"), "def classify(:"]) == []


def test_the_published_solution_is_recognised(tmp_path):
    folder = shutil.copytree(TOY, tmp_path / "toy")
    text = (folder / "notebook.md").read_text(encoding="utf-8")
    body = text[text.index("    means = ") : text.index("argmin(axis=1)\n") + 15]
    (folder / "notebook.md").write_text(
        text.replace(body, OWN.partition("\n")[2]), encoding="utf-8"
    )
    assert matches([DISGUISED, toy().source("classify")], load(folder)) == [("0", None)]


def test_the_list_grows_no_faster_than_the_class():
    variants = [OWN.replace("range(2)", f"range({i + 3})") for i in range(60)]
    assert len(matches([OWN] * 40 + variants)) == 39
    assert matches([OWN] * 60 + variants[:40]) == []


def listed(assignment, notebooks):
    """The pairs among notebooks given as {exercise: source}, by number."""
    similarity = Similarity(assignment)
    for i, answers in enumerate(notebooks):
        exercises = tuple(ExerciseResult(n, 1, 1, "right", source=s) for n, s in answers.items())
        similarity.add(
            Row(Person(str(i), id=str(i)), "", "graded"), Result("graded", exercises=exercises)
        )
    return {(int(m.first.name), m.second and int(m.second.name)) for m in similarity.matches()}


def honest_class(assignment, size, seed):
    """Short answers, drawn independently. The k-th commonest has a chance of about 1 / k^skew,
    and weaker students stray further from the usual ones, in all their answers."""
    rng = random.Random(seed)
    notebooks = []
    for _ in range(size):
        skew = rng.choice([2.5, 1.5, 1.0])
        picks = rng.choices(range(40), [(k + 1) ** -skew for k in range(40)], k=20)
        names = zip(assignment.exercises, picks, strict=False)
        notebooks.append({name: f"def {name}(x): return x.way_{k}()" for name, k in names})
    return notebooks


def test_identical_files_are_a_pair_however_short_unless_they_are_blank(desk):
    short = notebook("alternative", classify="blank")
    desk.grade({"ann.ipynb": short, "bob.ipynb": short, "cy.ipynb": BLANK, "di.ipynb": BLANK})
    assert [(r["student"], r["matches"]) for r in desk.rows("similarity.csv")] == [("ann", "bob")]
    assert "identical files" in desk.text("similarity-toy.html")


@pytest.mark.parametrize("size", [10, 30, 300])
def test_an_honest_class_is_not_listed_and_a_copy_of_unusual_short_answers_is(size):
    assignment = load("perceptron")
    own = {name: f"def {name}(x): return 2 * x.my_way()" for name in assignment.exercises}
    copy = {name: all_at_once(source) for name, source in own.items()}
    for seed in range(3):
        notebooks = honest_class(assignment, size, seed)
        assert listed(assignment, notebooks) == set()
        assert listed(assignment, [own, copy, *notebooks]) == {(0, 1)}


@pytest.mark.parametrize("folder", course_assignments(), ids=lambda folder: folder.name)
def test_the_rewritten_solution_is_listed_and_an_independent_one_is_not(folder):
    assignment = load(folder)
    rewritten = {name: all_at_once(assignment.source(name)) for name in assignment.exercises}
    independent = {name: assignment.source(name, "alternative") for name in assignment.exercises}
    assert listed(assignment, [rewritten]) == {(0, None)}
    assert listed(assignment, [independent]) == set()


def test_a_projects_dictated_parts_are_no_sign_of_copying():
    project = load("build-mlp")
    honest = {name: project.source(name, "alternative") for name in project.exercises}
    dictated = "Linear", "Tanh", "Sequential", "nudged_gradient", "SGD", "train_epoch"
    honest |= {name: project.source(name) for name in dictated}
    assert listed(project, [honest]) == set()
