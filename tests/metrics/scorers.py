"""Stand-ins for `Models` that give chosen scores, or fail in chosen ways."""

from dataclasses import dataclass, field

from harness.errors import InputError
from harness.records import ModelInfo, Response


@dataclass
class GivenScores:
    scores: dict
    unavailable: tuple = ()
    asked: list = field(default_factory=list)

    def describe(self, model):
        if model.name in self.unavailable:
            raise InputError(f"'{model.args['repo']}' could not be downloaded.")
        return ModelInfo({}, details={"scorer": model.args["repo"]})

    def ask(self, model, requests):
        texts = [request.texts[0] for request in requests]
        self.asked += texts
        return [
            Response(values={"score": self.scores[text]})
            if text in self.scores
            else Response(error="no score")
            for text in texts
        ]
