"""Schemathesis finds no 5xx, and every reply is as the OpenAPI document says."""

import subprocess
import sys

from support.kitchens import call, define, register, work

# Most generated calls would stop at "no such task", so they are given things that exist.
KNOWN_NAMES = """
[dictionaries.tasks]
values = ["drawer"]
[dictionaries.contexts]
values = ["kitchen"]
[dictionaries.workers]
values = ["{worker}"]
[dictionaries.leases]
values = ["{lease}"]
[parameters]
wait = 0
task = {{ dictionary = "tasks", probability = 0.7 }}
context = {{ dictionary = "contexts", probability = 0.7 }}
"body.task" = {{ dictionary = "tasks", probability = 0.9 }}
"body.context" = {{ dictionary = "contexts", probability = 0.9 }}
worker_id = {{ dictionary = "workers", probability = 0.7 }}
lease_id = {{ dictionary = "leases", probability = 0.7 }}
"""


def test_generated_calls_find_no_server_error(client, tmp_path):
    define(client)
    client.start_search("drawer", "kitchen")
    work(client)
    client.start_search("drawer", "kitchen")
    worker = register(client)
    settings = KNOWN_NAMES.format(worker=worker, lease=client.lease(worker).id)
    (tmp_path / "schemathesis.toml").write_text(settings)
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{client.http.url}/openapi.json"),
        f"--header=Authorization: Bearer {client.http.token}",
        "--checks=not_a_server_error,status_code_conformance,response_schema_conformance",
        *("--phases=fuzzing", "--max-examples=20", "--seed=0", "--no-shrink"),
        *("--suppress-health-check=all", "--request-timeout=120"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]


def test_the_documented_calls_are_typed(sqlite_client):
    document = call(sqlite_client, "GET", "/openapi.json").json()
    start = document["paths"]["/v1/searches"]["post"]
    reply = start["responses"]["201"]["content"]["application/json"]["schema"]
    assert reply == {"$ref": "#/components/schemas/Search"}
    assert document["components"]["schemas"]["SearchRequest"]["required"] == ["task", "context"]
