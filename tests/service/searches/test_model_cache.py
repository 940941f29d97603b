"""A process that lacks a search's model fits it once, before it takes the lock."""

import threading
from concurrent.futures import ThreadPoolExecutor

from evis import Client, Report
from evis_service.searches.model_cache import ModelCache
from support.kitchens import define, lease_all, register
from support.servers import TOKEN, serving


def test_reports_after_a_restart_share_one_fit_that_holds_no_lock(database_url, monkeypatch):
    with serving(database_url) as address:
        client = Client(address, TOKEN)
        define(client)
        search = client.start_search("drawer", "kitchen", parallelism=8)
        leases = lease_all(client, register(client))
    assert len(leases) == 8
    fits, fitting, go_on, fit = [], threading.Event(), threading.Event(), ModelCache.fit

    def slow_fit(*arguments):
        fits.append(arguments)
        fitting.set()
        assert go_on.wait(60)
        return fit(*arguments)

    monkeypatch.setattr(ModelCache, "fit", slow_fit)
    with serving(database_url) as address, ThreadPoolExecutor(8) as threads:
        client = Client(address, TOKEN, timeout=30)
        reports = [
            threads.submit(client.report, each.id, Report(outcome="failure")) for each in leases
        ]
        assert fitting.wait(60)
        define(client)  # This takes the task's lock.
        go_on.set()
        assert len({report.result().rollout for report in reports}) == 8
        assert client.search(search.id).queries == 8
    assert len(fits) == 1
