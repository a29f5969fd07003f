"""A scenario becomes a data set: its scored instances and its pool of in-context examples."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError, suggest
from harness.records.instances import Dataset, Instance
from harness.sources.downloads import MissingSplit
from harness.sources.fetching import DataFiles
from harness.sources.opening import Tables
from harness.sources.plain import PlainReader
from harness.sources.rows import Rows
from harness.sources.sampling import Entry, first_of_each_subset, sample
from harness.sources.templated import TemplatedReader
from harness.sources.templates import RowTemplates
from harness.specs.scenario import ScenarioSpec

POOL_SIZE = 1_000  # in-context examples to draw from, for each subset
POOL_CANDIDATES = 20_000  # rows of an example split that are considered for the pool

Reader = PlainReader | TemplatedReader


def load(
    scenario: ScenarioSpec, *, mirror: Path | None = None, limit: int | None = None, seed: int = 0
) -> Dataset:
    """The instances come in their published order. Examples are read only if the scenario has shots."""
    if limit is not None and limit < 1:
        raise InputError(f"limit={limit} leaves nothing to run. Use 1 or more, or limit=null for every item.")
    tables = Tables(scenario, DataFiles(mirror))
    readers = {subset: _reader(scenario, tables.scored(subset), subset) for subset in tables.subsets}
    entries = {subset: reader.entries() for subset, reader in readers.items()}
    for subset, reader in readers.items():
        _check_ids(entries[subset], reader.rows)
    if tables.subsets == ("",):
        _check_subsets(scenario, entries[""])
        entries[""] = _chosen_subsets(scenario, entries[""])
    held_out = {subset: _held_out(scenario, listed) for subset, listed in entries.items()}
    unscored = {entry.id for listed in held_out.values() for entry in listed}
    scored = [entry for listed in entries.values() for entry in listed if entry.id not in unscored]
    if not scored:
        raise InputError(
            f"Scenario {scenario.name} has no rows to score. Check its source, 'keep' and 'hold_out'."
        )
    chosen = sample(
        scored, limit, seed, balanced=scenario.average == "subsets", whole_clusters=scenario.whole_clusters
    )

    instances: list[Instance] = []
    examples: list[Instance] = []
    notices: list[str] = []
    for subset, reader in readers.items():
        notices += [*reader.rows.notices, *reader.notices]
        here = reader.instances([entry for entry in entries[subset] if entry.id in chosen])
        instances += here
        if not scenario.adaptation.shots or not here:
            continue
        if scenario.source.examples:
            examples += _from_example_split(scenario, tables, subset, notices)
        else:
            examples += _pool(reader, held_out[subset] or entries[subset])
            if not scenario.source.hold_out:
                notices.append(
                    f"{scenario.name} has no separate examples, so in-context examples are drawn from its "
                    "other scored items. To keep them apart, set scenario.source.examples or "
                    "scenario.source.hold_out."
                )
    origin = _origin([reader.rows for reader in readers.values()], scenario, mirror)
    return Dataset(tuple(instances), tuple(examples), len(scored), origin, tuple(dict.fromkeys(notices)))


def _reader(scenario: ScenarioSpec, rows: Rows, subset: str) -> Reader:
    if scenario.prompt is not None:
        if scenario.columns:
            raise InputError(
                f"Scenario {scenario.name} has a 'prompt' template, so 'columns' does not apply. Remove one."
            )
        return TemplatedReader(scenario, rows, subset)
    if fields := RowTemplates(scenario):
        raise InputError(
            f"Scenario {scenario.name} sets '{next(iter(fields))}' but has no 'prompt' template. Add one, "
            "or name a column with scenario.columns.ROLE=COLUMN."
        )
    return PlainReader(scenario, rows, subset)


def _check_ids(entries: Sequence[Entry], rows: Rows) -> None:
    first: dict[str, int] = {}
    for entry in entries:
        if first.setdefault(entry.id, entry.position) != entry.position:
            earlier = rows.where(first[entry.id]).rpartition(", ")[2]
            raise InputError(
                f"{rows.where(entry.position)}: the id '{entry.id}' is already used on {earlier}. "
                "Give every row its own id."
            )


def _check_subsets(scenario: ScenarioSpec, entries: Sequence[Entry]) -> None:
    present = {entry.subset for entry in entries} - {""}
    for name in scenario.subsets:
        if name not in present:
            raise InputError(
                f"Scenario {scenario.name} has no rows in the subset '{name}'. {suggest(name, present)}"
            )


def _chosen_subsets(scenario: ScenarioSpec, entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.subset in scenario.subsets] if scenario.subsets else entries


def _held_out(scenario: ScenarioSpec, entries: Sequence[Entry]) -> list[Entry]:
    return first_of_each_subset(entries, scenario.source.hold_out) if scenario.source.hold_out else []


def _pool(reader: Reader, entries: Sequence[Entry]) -> list[Instance]:
    return reader.instances(first_of_each_subset(reader.usable_examples(entries), POOL_SIZE))


def _from_example_split(
    scenario: ScenarioSpec, tables: Tables, subset: str, notices: list[str]
) -> list[Instance]:
    try:
        rows = tables.examples(subset)
    except MissingSplit as error:
        notices.append(f"{scenario.name} runs without in-context examples. {error}")
        return []
    reader = _reader(scenario, rows, subset)
    notices += [*rows.notices, *reader.notices]
    if isinstance(reader, TemplatedReader) and len(rows) > POOL_CANDIDATES:
        entries = reader.entries(sorted(random.Random(0).sample(range(len(rows)), POOL_CANDIDATES)))
    else:
        entries = reader.entries()
    pool = _pool(reader, _chosen_subsets(scenario, entries))
    # An example's id must not be mistaken for that of the scored item with the same row number.
    return [replace(example, id=f"example/{example.id}") for example in pool]


def _origin(tables: Sequence[Rows], scenario: ScenarioSpec, mirror: Path | None) -> str:
    more = f" and {len(tables) - 1} more subsets" if len(tables) > 1 else ""
    mirrored = mirror is not None and (scenario.source.hub or scenario.source.url)
    return tables[0].origin + more + (f", from the mirror {mirror}" if mirrored else "")
