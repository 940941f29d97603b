"""docker-compose.yml, read by compose itself, with its commands run outside containers."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from evis import Client, ContextSpec
from evis_benchmarks.service.processes import free_port, postgres_programs
from support.kitchens import define
from support.servers import TOKEN, serving
from support.workers import ROOT, running, until

SECRETS = {"POSTGRES_PASSWORD": "p@ss/w#rd", "EVIS_TOKEN": "the-admin-token-of-this-test"}


def configure(**variables):
    has_plugin = (
        subprocess.run("docker compose version", shell=True, capture_output=True).returncode == 0
    )
    compose = ["docker", "compose"] if has_plugin else ["docker-compose"]
    return subprocess.run(
        [*compose, "--env-file", os.devnull, "config", "--format", "json"],
        cwd=ROOT,
        env={"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], **variables},
        capture_output=True,
        text=True,
    )


def services(**variables):
    result = configure(**SECRETS | variables)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    result = configure(**{name: value for name, value in SECRETS.items() if name != missing})
    assert result.returncode != 0
    assert missing in result.stderr


def test_nothing_is_root_or_public_and_workers_hold_no_secret():
    found = services()
    assert {service["user"] for service in found.values()} == {"evis", "postgres"}
    assert [port["host_ip"] for each in found.values() for port in each.get("ports", [])] == [
        "127.0.0.1"
    ]
    assert found["database"]["volumes"][0]["type"] == "volume"
    assert not any(secret in json.dumps(found["worker"]) for secret in SECRETS.values())
    assert not found["worker"]["networks"].keys() & found["database"]["networks"].keys()
    for name in ("service", "worker"):
        assert f" AS {found[name]['build']['target']}\n" in (ROOT / "Dockerfile").read_text()


def test_the_image_that_backs_up_has_the_databases_own_tools():
    found = services()
    version = found["database"]["image"].removeprefix("postgres:")
    stages = (ROOT / "Dockerfile").read_text().split("\nFROM ")
    for name in ("service", "migrate"):
        [stage] = (each for each in stages if f" AS {found[name]['build']['target']}\n" in each)
        assert f" postgresql-client-{version} " in stage


def test_its_commands_bring_up_a_service_and_workers_that_finish_a_search(postgres, tmp_path):
    database, port = urlsplit(postgres.new_database()), free_port()
    found = services(
        POSTGRES_PASSWORD=database.password,
        EVIS_WORKER_OPTIONS="support.workers:gated --task drawer",
    )
    outside = {
        "database:5432/evis": f"127.0.0.1:{database.port}{database.path}",
        "5432": str(database.port),
        "service:": "127.0.0.1:",
        "0.0.0.0": "127.0.0.1",
        "8000": str(port),
        "/run/evis": str(tmp_path),
        "$$": "$",
    }
    pattern = re.compile("|".join(map(re.escape, outside)))
    path = os.pathsep.join(map(str, [Path(sys.executable).parent, postgres_programs(), os.defpath]))

    def start(name, *command, health=False, **changed):
        def moved(text):
            return pattern.sub(lambda match: outside[match[0]], text)

        service = found[name]
        command = command or (service["healthcheck"]["test"][1:] if health else service["command"])
        variables = {
            key: moved(value) if key.endswith("_URL") else value
            for key, value in service["environment"].items()
        }
        return running(*map(moved, command), env={**variables, **changed, "PATH": path})

    def succeeds(*arguments, **options):
        with start(*arguments, **options) as process:
            return process.wait() == 0

    assert succeeds("database", health=True)
    assert succeeds("migrate")
    assert not succeeds("service", health=True)
    with start("service"), Client(f"http://127.0.0.1:{port}", SECRETS["EVIS_TOKEN"]) as admin:
        until(lambda: succeeds("service", health=True) or time.sleep(1))
        assert succeeds("enrol")
        assert succeeds("enrol")
        assert [token.role for token in admin.tokens()] == ["worker"]

        define(admin)
        admin.put_context("kitchen", ContextSpec(attributes={"folder": str(tmp_path)}))
        (tmp_path / "go").touch()
        with start("worker") as first, start("worker") as second:
            until(lambda: len(list(admin.workers())) == 2)
            search = admin.wait(admin.start_search("drawer", "kitchen").id, 120)
        assert (search.status, first.returncode, second.returncode) == ("accepted", 0, 0)

        # The commands of docs/operations.md, with each container's own variables.
        assert succeeds("service", "evis", "db", "backup", "/run/evis/backup")
    empty = postgres.new_database()
    login = f"postgresql://evis@127.0.0.1:{database.port}{urlsplit(empty).path}"
    assert succeeds("migrate", "evis", "db", "restore", "/run/evis/backup", EVIS_DATABASE_URL=login)
    with serving(empty) as url, Client(url, TOKEN) as restored:
        assert restored.search(search.id).configuration == search.configuration
