"""Work out, and then make, the changes that an import brings to contexts."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl
from sqlalchemy import Connection

from evis.logs.reading import Findings
from evis.models.tasks import ContextSpec
from evis_service import refusals
from evis_service.changes import definitions
from evis_storage import contexts as stored_contexts


@dataclass
class ContextChanges:
    new: list[dict[str, Any]] = field(default_factory=list)
    extended: dict[str, ContextSpec] = field(default_factory=dict)

    def make(self, connection: Connection) -> list[int]:
        """Returns the ids of the contexts that were created."""
        for name in sorted(self.extended):
            definitions.put_context(connection, name, self.extended[name])
        return stored_contexts.add_missing(connection, self.new)


def plan(connection: Connection, table: pl.DataFrame, findings: Findings) -> ContextChanges:
    names = sorted({*table["context"].unique(), *findings.tabled_contexts})
    existing = stored_contexts.named(connection, names)
    assets: dict[str, list[str]] = {}
    if "assets" in table.columns:
        kinds = table.select("context", "assets").drop_nulls().unique(maintain_order=True)
        assets = dict(kinds.group_by("context").agg("assets").iter_rows())
    changes, bare = ContextChanges(), ContextSpec()
    for name in names:
        old = existing.get(name)
        exported = findings.exported_contexts.get(name, bare)
        tabled = findings.tabled_contexts.get(name, bare)
        attributes = exported.attributes | tabled.attributes
        if old is None:
            kind = attributes.get("assets") or assets.get(name, [None])[0]
            changes.new.append(
                {
                    "name": name,
                    "attributes": attributes,
                    "features": exported.features | tabled.features,
                    "assets": definitions.assets_label(kind),
                }
            )
            continue
        clashes = [(key, old.attributes.get(key, v), v) for key, v in attributes.items()]
        clashes += [("assets", old.assets or kind, kind) for kind in assets.get(name, [])]
        for key, ours, theirs in clashes:
            if ours != theirs:
                raise refusals.conflict(
                    f"Context {name!r} has {key} = {ours!r} here but {theirs!r} in the file. "
                    "Import it under another name, as with --context 'other-{context}'."
                )
        # An export may be old, while a table of contexts is given on purpose.
        features = exported.features | old.features | tabled.features
        attributes = old.attributes | attributes
        if (attributes, features) != (old.attributes, old.features):
            changes.extended[name] = ContextSpec(attributes=attributes, features=features)
    return changes
