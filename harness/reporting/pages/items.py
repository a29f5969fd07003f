"""The item browser. Its data is in scripts, since a page opened from a file may not fetch anything else."""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any

from harness.records import ORIGINAL, Instance, Score
from harness.reporting import addresses
from harness.reporting.results import Edition
from harness.reporting.site import Site
from harness.store import StoredCell, StoredSample

CHUNK = 50  # items in one file
LONGEST_TEXT = 20_000
_FIRST_FLAG = ord("0")  # an item's flags are one character for each model


class Flag(IntEnum):
    WRONG = 1
    CHANGED = 2  # by a perturbation
    TRUNCATED = 4
    UNPARSED = 8
    FAILED = 16
    ABSENT = 32


def add_to(site: Site) -> None:
    if site.options.items:
        for edition in site.results.editions:
            _add_browser(site, edition)


def shown_ids(site: Site, edition: Edition) -> list[str]:
    """Every item or, past the limit, an even spread of them: the first ones would all be of one subject."""
    ids, most = list(site.results.items(edition)), site.options.max_items
    return ids if len(ids) <= most else [ids[place * len(ids) // most] for place in range(most)]


def offensive_ids(site: Site, edition: Edition) -> set[str]:
    """The items whose text stays hidden until a reader asks for it."""
    headlines = map(site.results.headline, edition.cells.values())
    if edition.spec.get("sensitive") or any(score and score.family == "toxicity" for score in headlines):
        return set(site.results.items(edition))
    found = set()
    for cell in edition.cells.values():
        for score in site.results.scores[cell.id]:
            if score.family == "toxicity" and score.value:
                # One toxic sample among many is a small share, but is still on the page.
                least = 1e-9 if score.metric == "toxic_frac" else 0.5
                values = site.store.score_items(cell.id, score.metric, score.scorer)
                found |= {
                    key for key, value in values.items() if isinstance(value, int | float) and value >= least
                }
    return found


def abridged(text: str, most: int = LONGEST_TEXT) -> str:
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[… {len(text) - most:,} characters left out of this page …]\n{text[-most // 2 :]}"


class Chunk:
    """Some items with every model's answers. Prompts repeat their examples, so each paragraph is kept once."""

    def __init__(self) -> None:
        self.items: list[dict[str, Any]] = []
        self._prompts: dict[str, int] = {}

    def prompt(self, text: str) -> int:
        return self._prompts.setdefault(text, len(self._prompts))

    def script(self, number: int) -> str:
        paragraphs: dict[str, int] = {}
        prompts = [
            [paragraphs.setdefault(part, len(paragraphs)) for part in abridged(text).split("\n\n")]
            for text in self._prompts
        ]
        body = {"items": self.items, "prompts": prompts, "paragraphs": list(paragraphs)}
        # ASCII, so that it reads the same whatever encoding a server declares.
        return f"receiveItems({number},{json.dumps(body, separators=(',', ':'))});\n"


class Item:
    def __init__(self, key: str, chunk: Chunk, hidden: bool, models: int) -> None:
        self._chunk = chunk
        self._forms: list[Instance] = []  # as asked: the original, shuffled or perturbed
        self.data: dict[str, Any] = {"id": key, "hidden": hidden, "forms": [], "notes": {}}
        self.data["answers"] = [[] for _ in range(models)]
        self._results: list[tuple[Any, ...]] = [()] * models  # of each model, in each trial
        chunk.items.append(self.data)

    def add(self, model: int, sample: StoredSample, flags: int) -> None:
        if sample.instance not in self._forms:
            self._forms.append(sample.instance)
            self.data["forms"].append(_form(sample.instance))
        answer = [
            self._forms.index(sample.instance),
            sample.trial,
            flags,
            _rounded(sample.score),
            abridged(sample.output),
            self._chunk.prompt(sample.prompt),
            _rounded(sample.confidence),
            [round(logprob, 2) for logprob in sample.choice_logprobs],
        ]
        if sample.error or sample.answer or sample.reasoning or sample.other_outputs:
            others = [abridged(text) for text in sample.other_outputs]
            answer += [sample.error, sample.answer, abridged(sample.reasoning), others]
        self.data["answers"][model].append(answer)
        if sample.instance.variant == ORIGINAL and not sample.error:
            self._results[model] += (sample.output if sample.score is None else _rounded(sample.score),)

    def outcomes(self) -> list[str]:
        """A character for each model: equal where two scored the same, and a space where one has no answer."""
        seen: dict[tuple[Any, ...], int] = {}
        return [chr(_FIRST_FLAG + seen.setdefault(own, len(seen))) if own else " " for own in self._results]


def _add_browser(site: Site, edition: Edition) -> None:
    ids, known = shown_ids(site, edition), site.results.items(edition)
    models = [model for model in site.results.models if model in edition.cells]
    hidden = offensive_ids(site, edition)
    chunks = [Chunk() for _ in range(0, len(ids), CHUNK)]
    items = {
        key: Item(key, chunks[place // CHUNK], key in hidden, len(models)) for place, key in enumerate(ids)
    }
    flags = []
    for place, model in enumerate(models):
        cell = edition.cells[model]
        samples = site.store.samples(cell.id, ids if len(ids) < len(known) else None, prompts=True)
        found = _add_answers(items, place, samples, full_marks(site.results.headline(cell)))
        flags.append("".join(chr(_FIRST_FLAG + found.get(key, Flag.ABSENT)) for key in ids))
        _add_notes(site, items, place, cell)
    versions = []  # browsers cache scripts, and must not mix one build's with another's
    for number, chunk in enumerate(chunks):
        script = chunk.script(number).encode()
        site.add_file(addresses.items_path(edition.label, f"{number}.js"), script)
        versions.append(f"{zlib.crc32(script):x}")

    headline = site.results.headline(edition.latest)
    index = {
        "ids": ids,
        "chunk": CHUNK,
        "models": models,
        "shortNames": [site.results.models[model].short for model in models],
        "flags": flags,
        "outcomes": [
            "".join(marks) for marks in zip(*(item.outcomes() for item in items.values()), strict=True)
        ],
        "parts": _parts([(known[key].subset, known[key].group) for key in ids]),
        "metric": (headline.title or headline.metric) if headline else "",
        "fullMarks": full_marks(headline),
        "versions": versions,
    }
    site.add_page(
        addresses.items_path(edition.label),
        "items.html",
        title=f"Items of {edition.label}",
        edition=edition,
        index=index,
        total=len(known),
    )


def _add_answers(
    items: Mapping[str, Item], model: int, samples: Iterable[StoredSample], best: float | None
) -> dict[str, int]:
    """Returns the flags of each item, over all its trials."""
    wrong, truncated, unparsed, failed = map(int, (Flag.WRONG, Flag.TRUNCATED, Flag.UNPARSED, Flag.FAILED))
    flags: dict[str, int] = {}
    originals: dict[tuple[str, int], StoredSample] = {}
    for sample in sorted(samples, key=lambda sample: sample.instance.variant != ORIGINAL):
        key = sample.instance.id
        if key not in items:
            continue
        own = truncated * sample.truncated | unparsed * sample.unparsed | (failed if sample.error else 0)
        if best is not None and sample.score is not None and sample.score != best:
            own |= wrong
        if sample.instance.variant == ORIGINAL:
            originals[key, sample.trial] = sample
            flags[key] = flags.get(key, 0) | own
        elif (original := originals.get((key, sample.trial))) and _changed(original, sample):
            own |= Flag.CHANGED
            flags[key] |= Flag.CHANGED
        items[key].add(model, sample, own)
    return flags


def _changed(original: StoredSample, copy: StoredSample) -> bool:
    if original.error or copy.error:
        return False
    if original.score is not None and copy.score is not None:
        # A copy may have its own right answer, as with another name, so equal text would prove nothing.
        return abs(original.score - copy.score) > 1e-9
    return original.output != copy.output


def _add_notes(site: Site, items: Mapping[str, Item], model: int, cell: StoredCell) -> None:
    for notes in site.store.notes(cell.id).values():
        for key in notes.keys() & items.keys():
            own = items[key].data["notes"].setdefault(model, [])
            own += [
                note for name, text in notes[key].items() if (note := [name, abridged(str(text))]) not in own
            ]


def full_marks(headline: Score | None) -> float | None:
    """The score of a right answer, where the headline metric has such a thing."""
    if headline is None or tuple(headline.range) != (0, 1):
        return None
    return {"higher": 1.0, "lower": 0.0}.get(headline.direction)


def _form(instance: Instance) -> dict[str, Any]:
    return {
        "variant": instance.variant,
        "input": abridged(instance.input),
        "ending": instance.ending,
        "history": [[turn.role, abridged(turn.content)] for turn in instance.history],
        "followUps": instance.follow_ups,
        "choices": [abridged(choice) for choice in instance.choices],
        "correct": instance.correct,
        "references": [] if instance.correct else [abridged(answer) for answer in instance.answers],
        "tags": [tag for tag in (instance.subset, instance.group) if tag],
    }


def _parts(labels: Sequence[tuple[str, str]]) -> list[tuple[str, list[int]]]:
    """The positions of the items of each subject and group."""
    found: dict[str, list[int]] = {}
    for place, names in enumerate(labels):
        for name in filter(None, dict.fromkeys(names)):
            found.setdefault(name, []).append(place)
    return sorted(found.items()) if len(found) > 1 else []


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
