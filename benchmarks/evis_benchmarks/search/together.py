"""What a live service spends on many contexts of a new task, one at a time and all at once."""

from collections import deque
from statistics import mean

from evis import Client, Lease, Search, TaskSpec, WorkerSpec
from evis_benchmarks.service.processes import ServiceProcess, scratch
from evis_workers.runners.recordings import Recording
from evis_workers.runners.replay import ReplayRunner


def search_all(
    client: Client, recording: Recording, task: str, fleet: int, seed: int, *, together: bool
) -> list[Search]:
    """Every rollout takes the same time, so the fleet's leases end in the order taken."""
    assert recording.task is not None
    spec = TaskSpec(
        policy=recording.task.policy,
        stages=recording.task.stages,
        space=recording.space,
        candidates=recording.configurations,
    )
    client.put_task(task, spec)
    workers = [client.register(WorkerSpec(name=f"w{n}", tasks=[task])).id for n in range(fleet)]
    runner, started = ReplayRunner([recording]), []
    for context in recording.contexts:
        client.put_context(context)
        started.append(client.start_search(task, context, seed=seed).id)
        if together and context != recording.contexts[-1]:
            continue
        idle, running = deque(workers), deque[tuple[str, Lease]]()
        while True:
            while idle and (lease := client.lease(idle[0])):
                running.append((idle.popleft(), lease))
            if not running:
                break
            worker, lease = running.popleft()
            client.report(lease.id, runner(lease.model_copy(update={"task": recording.name})))
            idle.appendleft(worker)
    return [client.search(each) for each in started]


def run(recording: Recording, repeats: int, seed: int) -> dict[str, float]:
    ways = {"one_at_a_time": (1, False)} | {f"together.{n}": (n, True) for n in (1, 4, 32)}
    figures: dict[str, float] = {}
    with (
        scratch() as folder,
        ServiceProcess(f"sqlite:///{folder / 'evis.db'}", folder) as service,
        Client(service.url, service.token) as client,
    ):
        for name, (fleet, together) in ways.items():
            runs = [
                search_all(client, recording, f"{name}-{n}", fleet, seed + n, together=together)
                for n in range(repeats)
            ]
            totals = [sum(search.queries for search in each) for each in runs]
            accepted = mean(sum(search.status == "accepted" for search in each) for each in runs)
            found = {
                "queries": mean(totals),
                "fewest": min(totals),
                "most": max(totals),
                "accepted": accepted,
            }
            figures |= {f"fleet.{name}.{key}": value for key, value in found.items()}
    return figures
