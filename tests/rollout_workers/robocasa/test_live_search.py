"""A search through a real service and a real worker, in a kitchen that the history has not seen."""

from evis_workers.data import SHIPPED
from evis_workers.robocasa.runner import RoboCasaRunner
from evis_workers.robocasa.survey import survey
from evis_workers.worker.launch import working
from evis_workers.worker.options import Options
from support.robocasa import lease, shipped


def test_a_live_search_finds_a_start_that_works_on_fresh_seeds(sqlite_client):
    client, task, runner = sqlite_client, shipped("open-drawer"), RoboCasaRunner()
    folder = SHIPPED / task.name
    client.put_task(task.name, task)
    client.import_file(folder / "rollouts.csv", task.name, contexts=folder / "contexts.csv")
    assert all(each.attributes["layout"] != 7 for each in client.contexts())
    context = survey(runner, task, {"layout": 7, "assets": "stand-in"})
    assert context.features.keys() == client.context("kitchen-01").features.keys()
    client.put_context("unseen", context)

    with working(Options(tasks=(task.name,)), client):
        search = client.wait(client.start_search(task.name, "unseen").id, timeout=400)

    assert search.status == "accepted"
    assert 6 <= search.queries <= 20
    fresh = [lease(task.name, search.configuration, seed, context.attributes) for seed in range(5)]
    assert [runner(each).outcome for each in fresh].count("success") >= 4
