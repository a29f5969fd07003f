"""A Hub whose branch moves, and that can be unreachable."""

from types import SimpleNamespace

import pytest

from harness.errors import InputError
from harness.models.local import hub
from harness.models.local.checkpoint import resolve

OLD, NEW = "a" * 40, "b" * 40


@pytest.fixture
def remote(tmp_path, monkeypatch):
    state = SimpleNamespace(main=OLD, answers=True, serves=True, questions=0)
    cache = tmp_path / "models--team--model"

    def model_info(self, repo, *, revision, timeout):
        state.questions += 1
        if not state.answers:
            raise TimeoutError
        return SimpleNamespace(sha=state.main)

    def download(repo, revision, patterns):
        if not state.serves:
            raise ConnectionError
        folder = cache / "snapshots" / (revision or state.main)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.json").write_text("{}")
        if revision is None:
            (cache / "refs").mkdir(exist_ok=True)
            (cache / "refs/main").write_text(state.main)
        return folder

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.HfApi.model_info", model_info)
    monkeypatch.setattr(hub, "_download", download)
    assert resolve("team/model").commit == OLD
    return state


def test_a_new_release_under_the_same_id_is_a_new_model(remote, caplog):
    for commit in (NEW, OLD, NEW):
        remote.main, remote.answers = commit, True
        assert resolve("team/model").identity == {"repo": "team/model", "commit": commit}
        remote.answers = False
        assert resolve("team/model").commit == commit
        assert f"cached commit {commit[:12]}" in caplog.messages[-1]


def test_the_old_release_never_stands_in_for_one_that_cannot_be_downloaded(remote):
    remote.main, remote.serves = NEW, False
    with pytest.raises(InputError, match="could not be downloaded"):
        resolve("team/model")


def test_the_hub_is_not_asked_about_a_commit_or_when_offline(remote, monkeypatch):
    remote.main = NEW
    assert resolve("team/model", OLD).commit == OLD
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert resolve("team/model").commit == OLD
    assert remote.questions == 0
