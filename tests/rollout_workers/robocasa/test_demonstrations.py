"""The lessons that the shipped chains are trained on."""

from evis_skills import evaluate, load_chain, record
from evis_workers.data import SHIPPED
from evis_workers.robocasa import demonstrations


def test_a_lesson_gives_demonstrations_that_fit_the_shipped_chain():
    lesson = demonstrations.environment("open-drawer")
    dataset = record(lesson, 2)
    chain = load_chain(SHIPPED / "open-drawer" / "open-drawer.chain")
    assert (dataset.subtasks, dict(dataset.layout)) == (chain.subtasks, dict(chain.layout))
    opening = lesson.kind.slices()["opening"].start
    for demonstration in dataset.demonstrations:
        assert abs(demonstration.states[0, opening]) < 0.01
        assert demonstration.states[-1, opening] > 0.95
    assert any(episode.success for episode in evaluate(lesson, chain, range(3)))
