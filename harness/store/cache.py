"""The response cache."""

import dataclasses
from collections.abc import Iterable, Sequence

from sqlite_utils import Database

from harness.records import Response
from harness.store.codec import read_response, storable, text_digest, to_json
from harness.store.database import insert, transaction

_KEYS_PER_QUERY = 5000


class ResponseCache:
    def __init__(self, db: Database) -> None:
        self._db = db

    def find(self, keys: Sequence[str]) -> dict[str, Response]:
        found = {}
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            rows = self._db.execute(
                "select key, body, text from responses join texts on digest = prompt "
                "where key in (select value from json_each(?))",
                [to_json(keys[start : start + _KEYS_PER_QUERY])],
            )
            found.update({key: read_response(body, prompt) for key, body, prompt in rows})
        return found

    def save(self, model: str, answers: Iterable[tuple[str, Response]]) -> None:
        """Keep the responses that did not fail, under the digest of the model's identity."""
        texts, rows = {}, []
        for key, response in answers:
            if response.error is None:
                prompt = text_digest(response.prompt)
                texts[prompt] = storable(response.prompt)
                rows.append((key, model, prompt, to_json(dataclasses.replace(response, prompt=""))))
        if rows:
            with transaction(self._db):
                insert(self._db, "texts", ("digest", "text"), texts.items())
                insert(self._db, "responses", ("key", "model", "prompt", "body"), rows)
