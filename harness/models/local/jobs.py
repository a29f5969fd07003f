"""The two kinds of work that an engine does, in tokens."""

from dataclasses import dataclass, field

from harness.models.local.codec import Tokens
from harness.models.local.drafts import Draft


@dataclass(eq=False, slots=True)
class Job:
    context: Tokens
    seconds: float = field(default=0.0, kw_only=True)  # its share of the passes that it was in
    engine: str = field(default="", kw_only=True)
    error: str | None = field(default=None, kw_only=True)

    @property
    def length(self) -> int:
        """The most tokens that the model will read."""
        raise NotImplementedError

    def restart(self) -> None:
        """Forget a partial result."""
        raise NotImplementedError


@dataclass(eq=False, slots=True)
class Scoring(Job):
    targets: Tokens
    logprob: float = 0.0
    greedy: bool = True

    @property
    def inputs(self) -> Tokens:
        return self.context + self.targets[:-1]

    @property
    def length(self) -> int:
        return len(self.context) + len(self.targets) - 1

    def restart(self) -> None:
        self.logprob, self.greedy = 0.0, True


@dataclass(eq=False, slots=True)
class Writing(Job):
    draft: Draft

    @property
    def length(self) -> int:
        return len(self.context) + self.draft.budget - 1

    def restart(self) -> None:
        self.draft.restart()
