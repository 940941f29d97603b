"""What moved from one version of a task to the next, and what finding that out cost."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from evis import Answer, Search, Task
from evis_cli.search_text import pose
from evis_cli.tables import table


def _change(old: Answer, search: Search) -> str:
    if search.configuration is None:
        return search.status
    return "kept" if search.configuration == old.configuration else "moved"


def summary(before: Sequence[Answer], searches: Sequence[Search]) -> dict[str, Any]:
    contexts = [
        {
            "context": old.context,
            "change": _change(old, search),
            "old": old.configuration,
            "new": search.configuration,
            "search": search.id,
            "queries": search.queries,
        }
        for old, search in zip(before, searches, strict=True)
    ]
    return {
        "contexts": contexts,
        "changes": Counter(each["change"] for each in contexts),
        "queries": sum(search.queries for search in searches),
        "seconds": sum(search.cost.seconds for search in searches),
    }


def in_words(task: Task, summary: dict[str, Any]) -> str:
    if not summary["contexts"]:
        return f"Stored task {task.name}. No context had an answer, so nothing was run."
    rows = [
        {
            "context": each["context"],
            "change": each["change"],
            "start": pose(task, each["new"], "g") if each["new"] else "-",
            "was": "" if each["change"] == "kept" else pose(task, each["old"], "g"),
            "queries": each["queries"],
            "search": each["search"],
        }
        for each in summary["contexts"]
    ]
    changes = ", ".join(f"{count} {change}" for change, count in summary["changes"].items())
    return (
        f"{table(rows, 'change', 'start', 'was')}\n{task.name}: {changes}, in "
        f"{summary['queries']:,} queries and {summary['seconds']:,.1f} s of rollouts."
    )
