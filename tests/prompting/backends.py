"""A model whose answers can be worked out by hand."""

from harness.records import ModelInfo, Response


class Literalist:
    """Says "yes" to a question with "He " in it, and "no" to any other. `fails_on` makes a request fail."""

    def __init__(self, fails_on=None):
        self.fails_on = fails_on

    def describe(self):
        return ModelInfo({"model": "literalist"})

    def answer(self, requests):
        for place, request in enumerate(requests):
            question = request.prompt.input
            error = "overloaded" if self.fails_on and self.fails_on in question else None
            yield place, Response(request.prompt.text(), "yes" if "He " in question else "no", error=error)

    def close(self):
        pass
