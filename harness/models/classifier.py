"""A sequence classifier as a scorer: it answers each text with the probability of one label."""

import functools
import gc
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.errors import HarnessError, InputError, suggest
from harness.models.local import hub
from harness.models.local.checkpoint import Checkpoint, resolve
from harness.records import ModelInfo, Request, Response, ScorerRequest

_BATCH = 16
_LONGEST_WINDOW = 512
_OVERLAP = 1 / 8  # of a window, so that no phrase is seen only in halves


@dataclass(eq=False)
class Classifier:
    """Give `label`; or, for a natural language inference model, the `hypothesis` that it should test.

    A text longer than the window is read in overlapping parts, and gets the highest of their scores.
    """

    repo: str
    revision: str | None = None
    label: str | None = None
    activation: str = "softmax"  # "sigmoid" where several labels can apply at once
    hypothesis: str | None = None
    device: str = "auto"
    _loaded: tuple[Any, Any] | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        if not all(isinstance(text or "", str) for text in (self.repo, self.revision, self.hypothesis)):
            raise ValueError("repo, revision and hypothesis must be text; put them in quotes")
        if (self.label is None) == (self.hypothesis is None):
            raise ValueError("give either `label` or `hypothesis`")
        if self.activation not in ("softmax", "sigmoid"):
            raise ValueError(f"activation is '{self.activation}'; use softmax or sigmoid")

    @functools.cached_property
    def _checkpoint(self) -> Checkpoint:
        checkpoint = resolve(self.repo, self.revision)
        if not hub.has_tokenizer(checkpoint.folder):
            raise InputError(f"'{self.repo}' has no tokenizer. Add one with tokenizer.save_pretrained().")
        return checkpoint

    @functools.cached_property
    def _columns(self) -> list[int]:
        """The logits that compete, the wanted one first."""
        names = self._checkpoint.config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
        labels = {str(name).lower(): int(place) for place, name in names.items()}
        if self.hypothesis is None:
            wanted = [str(self.label).lower()]
        else:
            wanted = ["entailment", "not_entailment" if "not_entailment" in labels else "contradiction"]
        for name in wanted:
            if name not in labels:
                raise InputError(f"'{self.repo}' has no label '{name}'. {suggest(name, labels)}")
        if self.hypothesis is None and self.activation == "softmax":
            if (
                len(labels) == 1
                or self._checkpoint.config.get("problem_type") == "multi_label_classification"
            ):
                raise InputError(
                    f"The labels of '{self.repo}' do not compete. Set its activation to sigmoid."
                )
            wanted += [name for name in labels if name not in wanted]
        return [labels[name] for name in wanted]

    def describe(self) -> ModelInfo:
        checkpoint = self._checkpoint
        reading = f'"{self.hypothesis}"' if self.hypothesis else f"{self.label}, {self.activation}"
        version = checkpoint.revision.removeprefix("sha256:")[:8]
        return ModelInfo(
            identity={**checkpoint.identity, "columns": self._columns, "hypothesis": self.hypothesis},
            details={"scorer": f"{self.repo}@{version} ({reading})"},
        )

    def answer(self, requests: Sequence[Request]) -> Iterator[tuple[int, Response]]:
        texts = {place: one.texts[0] for place, one in enumerate(requests) if isinstance(one, ScorerRequest)}
        if len(texts) < len(requests):
            raise InputError(f"'{self.repo}' is a classifier. It can score texts but cannot be evaluated.")
        order = sorted(texts, key=lambda place: len(texts[place]))
        for start in range(0, len(order), _BATCH):
            batch = order[start : start + _BATCH]
            for place, score in zip(batch, self._score([texts[place] for place in batch]), strict=True):
                failed = Response(error="The classifier's score is not a number.")
                yield place, failed if math.isnan(score) else Response(values={"score": score})

    def close(self) -> None:
        if self._loaded is not None:
            self._loaded = None
            gc.collect()

    def _score(self, texts: Sequence[str]) -> list[float]:
        import torch

        tokenizer, model = self._load()
        window = min(tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", math.inf))
        window = int(min(window, _LONGEST_WINDOW))
        rows = tokenizer(
            [text.encode(errors="replace").decode() for text in texts],
            [self.hypothesis] * len(texts) if self.hypothesis else None,
            truncation="only_first",
            max_length=window,
            stride=int(window * _OVERLAP),
            return_overflowing_tokens=True,
            # A literal "</s>" in a completion is text. As a token, it would break BART's pooling.
            split_special_tokens=True,
            padding=True,
            return_tensors="pt",
        )
        owners = rows.pop("overflow_to_sample_mapping")
        with torch.inference_mode():
            logits = torch.cat(
                [
                    model(**{key: rows[key][at : at + _BATCH].to(model.device) for key in rows}).logits
                    for at in range(0, len(owners), _BATCH)
                ]
            )[:, self._columns].cpu()
        scores = logits[:, 0].sigmoid() if len(self._columns) == 1 else logits.softmax(dim=-1)[:, 0]
        return [float(scores[owners == place].max()) for place in range(len(texts))]

    def _load(self) -> tuple[Any, Any]:
        if self._loaded is None:
            import torch
            import transformers

            from harness.models.local import loading

            folder = self._checkpoint.fetch()
            with loading._loading(self._checkpoint, "weights"):
                model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
                    folder, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
                )
            if report["missing_keys"]:
                raise HarnessError(
                    f"'{self.repo}' has no trained classifier head, so its scores would be random."
                )
            device = loading.pick_device(self.device)
            self._loaded = loading.load_tokenizer(self._checkpoint), model.to(device).eval()
        return self._loaded
