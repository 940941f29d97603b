"""A command that waits for rollouts, with a worker driven by hand beside it."""

from concurrent.futures import ThreadPoolExecutor

from click.testing import CliRunner

from evis import Report, WorkerSpec
from evis_cli.main import main


def run_with_worker(client, task, outcome_of, *arguments):
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(CliRunner().invoke, main, arguments)
        worker = None
        while not running.done():
            if not worker and task in [each.name for each in client.tasks()]:
                worker = client.register(WorkerSpec(name="robot", tasks=[task])).id
            if worker and (lease := client.lease(worker, wait=0.1)):
                client.report(lease.id, Report(outcome=outcome_of(lease)))
    return running.result()
