"""A slow step holds no lock, is taken once, and outlives the process that owed it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from evis import Client, ContextSpec, Refused, Report, limits
from evis_search.methods.bayes.method import LARGEST
from evis_service.searches import model_cache, stepping
from evis_service.searches.model_cache import Basis
from support.kitchens import add_sided_history, define, lease_all, register, work
from support.servers import TOKEN, serving

FAILURE = Report(outcome="failure")


def test_others_go_on_while_a_step_is_worked_out(client, monkeypatch):
    define(client, ["kitchen", "pantry"])
    slow = client.start_search("drawer", "kitchen", parallelism=32, budget=100)
    *others, last = lease_all(client, worker := register(client))
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda lease: client.report(lease.id, FAILURE), others))
    client.start_search("drawer", "pantry")
    neighbour = client.lease(worker)
    began, go_on, step = threading.Event(), threading.Event(), model_cache.Model.step

    def held_up(model, plan, trials):
        if plan.parallelism > 1:
            began.set()
            assert go_on.wait(60)
        return step(model, plan, trials)

    monkeypatch.setattr(model_cache.Model, "step", held_up)
    with ThreadPoolExecutor(2) as threads:
        reports = [threads.submit(client.report, last.id, FAILURE) for _ in range(2)]
        assert began.wait(60)
        client.heartbeat(neighbour.id)
        client.report(neighbour.id, FAILURE)
        assert client.search(slow.id).queries == 32
        go_on.set()
        assert reports[0].result() == reports[1].result()
    assert len(client.search(slow.id).trials) == 64


def test_a_step_that_was_owed_is_taken_after_a_restart(database_url, monkeypatch):
    with serving(database_url) as address:
        client = Client(address, TOKEN)
        define(client)
        search = client.start_search("drawer", "kitchen")
        lease = client.lease(worker := register(client))
    with monkeypatch.context() as patch, serving(database_url) as address:
        patch.setattr(stepping, "catch_up", lambda *_: 1 / 0)
        with pytest.raises(Refused, match="500"):
            Client(address, TOKEN).report(lease.id, FAILURE)
    with serving(database_url) as address:
        assert Client(address, TOKEN).lease(worker, wait=60).search == search.id


def test_searches_in_one_context_never_share_a_seed(client):
    define(client, ["kitchen", "old"])
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: client.start_search("drawer", "kitchen"), range(4)))
    for _ in range(2):
        client.start_collection("drawer", "kitchen", poses=2)
    seeds = [lease.seed for lease in work(client)]
    for _ in range(2):
        client.start_search("drawer", "kitchen", history=["old"])
        seeds += [lease.seed for lease in work(client)]
    assert len(set(seeds)) == len(seeds) > 36


def test_a_restart_after_features_changed_gives_the_same_search(tmp_path):
    def trials(name, is_edited):
        url, sides = f"sqlite:///{tmp_path / name}", {f"old-{n}": (-1) ** n for n in range(8)}
        with serving(url) as address:
            client = Client(address, TOKEN)
            define(client)
            for context, side in (sides | {"kitchen": 1}).items():
                client.put_context(context, ContextSpec(features={"side": side}))
            add_sided_history(client, sides, range(-6, 7))
            search = client.start_search("drawer", "kitchen")
            if is_edited:
                client.put_context("kitchen", ContextSpec(features={"side": -1}))
        with serving(url) as address:
            work(client := Client(address, TOKEN), lambda _: "failure")
            return client.search(search.id).trials

    assert trials("edited.db", True) == trials("untouched.db", False)


def test_models_are_kept_up_to_a_number_of_bytes(sqlite_url, monkeypatch):
    from evis_service.server import Server
    from evis_service.settings import Settings

    monkeypatch.setattr(model_cache, "_BYTES_KEPT", 2 * limits.MEBIBYTE)
    server = Server(Settings(sqlite_url, TOKEN), "127.0.0.1", 0)
    with server.in_background():
        define(client := Client(server.url, TOKEN))
        ids = [client.start_search("drawer", "kitchen").id for _ in range(10)]
        kept = [
            model for key in ids if (model := server._service.models.kept(key, Basis(0, 0, False)))
        ]
        assert 0 < len(kept) < 10
        work(client)
        assert {client.search(key).status for key in ids} == {"accepted"}


def test_a_model_too_large_to_hold_is_refused(sqlite_client):
    count = LARGEST // limits.STAGES + 1
    candidates = [{"x": index / count / 2, "y": 0.5} for index in range(count)]
    define(sqlite_client, stages=list(map(str, range(limits.STAGES))), candidates=candidates)
    with pytest.raises(Refused, match="at most 4,096 candidates"):
        sqlite_client.start_search("drawer", "kitchen")
    assert sqlite_client.start_search("drawer", "kitchen", method="evis").status == "running"
