"""Save a populated database of the newest schema, of each kind, for later releases to upgrade."""

import gzip
import json
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import evis_migrations
from evis import Client, ContextSpec, Report
from evis_benchmarks.service.processes import Postgres
from evis_benchmarks.service.world import new_database
from support.kitchens import define, register, work
from support.releases import RELEASED, VIDEO, contents
from support.servers import TOKEN, serving
from support.sites import as_map, mapped, room


def populate(url, folder):
    with serving(url) as address:
        client = Client(address, TOKEN)
        define(client, ["solved", "kitchen"], stages=["open", "take"], setup={"horizon": 750})
        client.put_context("old", ContextSpec(attributes={"layout": 3}, features={"width": 0.5}))
        client.create_token("screen", "read-only")
        history = "context,x,y,outcome\nold,0.1,0.5,1\nold,0.6,0.9,0\nold,-0.6,0.4,infeasible\n"
        (folder / "history.csv").write_text(history)
        client.import_file(folder / "history.csv", "drawer")
        client.start_collection("drawer", "old", poses=4)
        client.start_search("drawer", "solved", confirmations=1)
        client.upload_video(work(client)[0].id, VIDEO)

        robot = Client(address, client.create_token("robot-1", "robot", ["solved"]).token)
        for outcome in (True, False, True):
            robot.report_run("drawer", "solved", robot.qualified_pose("drawer", "solved"), outcome)
        client.put_site("drawer", "solved", mapped(as_map(room()[:, :48]), robot_radius=0))
        client.void(source="history.csv", reason="a slip")
        client.put_context("gone")
        client.retire_context("gone")

        # This one is left in mid-qualification, with a lease out that has expired by now.
        client.start_search("drawer", "kitchen")
        worker = register(client, lease_seconds=2)
        for outcome in ("error", "success", "success"):
            client.report(client.lease(worker).id, Report(outcome=outcome, message="a note"))
        client.lease(worker)
        return contents(client)


def dump_sqlite(file):
    with closing(sqlite3.connect(file)) as connection:
        return "\n".join(connection.iterdump())


def dump_postgres(postgres, url):
    options = ["--no-owner", "--no-privileges", "--inserts", url]
    dump = subprocess.check_output([postgres.programs / "pg_dump", *options], text=True)
    # Without psql's own commands, the driver can run it.
    return re.sub(r"^\\.*\n", "", dump, flags=re.MULTILINE)


def main():
    RELEASED.mkdir(exist_ok=True)
    with Postgres() as postgres, tempfile.TemporaryDirectory() as name:
        file = Path(name) / "evis.db"
        for kind, server in (("sqlite", None), ("postgres", postgres)):
            url = new_database(server, file)
            seen = populate(url, Path(name))
            sql = dump_postgres(postgres, url) if server else dump_sqlite(file)
            saved = json.dumps({"sql": sql, "contents": seen}).encode()
            target = RELEASED / f"{evis_migrations.revisions()[-1]}-{kind}.json.gz"
            target.write_bytes(gzip.compress(saved, mtime=0))


if __name__ == "__main__":
    main()
