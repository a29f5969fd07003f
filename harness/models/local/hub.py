"""The Hugging Face Hub and its cache."""

import logging
from collections.abc import Sequence
from pathlib import Path

from harness.errors import HarnessError, InputError

_LOOKUP_SECONDS = 3
TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model", "spiece.model", "vocab.json", "vocab.txt")


def has_tokenizer(folder: Path) -> bool:
    """Without these files transformers builds an empty tokenizer and says nothing."""
    if any((folder / name).is_file() for name in TOKENIZER_FILES) or any(folder.glob("*.model")):
        return True
    settings = folder / "tokenizer_config.json"
    return settings.is_file() and b"ByT5Tokenizer" in settings.read_bytes()  # bytes need no vocabulary


def snapshot(repo: str, revision: str | None, suffixes: Sequence[str]) -> Path:
    """The cache's folder for one commit, holding at least the small files. Its name is the commit."""
    from huggingface_hub import constants

    cache = Path(constants.HF_HUB_CACHE) / f"models--{repo.replace('/', '--')}"
    branch = revision or "main"
    reference = cache / "refs" / branch
    commit = reference.read_text().strip() if reference.is_file() else branch
    if reference.is_file() and not constants.HF_HUB_OFFLINE:
        commit = _latest_commit(repo, branch, cached=commit)
    folder = cache / "snapshots" / commit
    # Another program may have fetched only some files, and a missing one can hold the chat template.
    complete = cache / "harness" / folder.name
    if complete.is_file() and (folder / "config.json").is_file():
        if reference.is_file() and reference.read_text().strip() != commit:
            _write(reference, commit)
        return folder
    try:
        # By commit once it is known: asked for a branch, the client falls back on an older copy in silence.
        folder = _download(
            repo, commit if reference.is_file() else revision, [f"*{suffix}" for suffix in suffixes]
        )
    except Exception as error:  # The client raises its own, its transport's and the system's errors.
        if (folder / "config.json").is_file() and has_tokenizer(folder):
            return folder
        raise InputError(_explain(repo, revision, error)) from error
    if not (folder / "config.json").is_file():
        raise InputError(f"'{repo}' has no config.json, so it is not a transformers checkpoint.")
    if not constants.HF_HUB_OFFLINE:
        _write(complete.with_name(folder.name), "")
    if reference.is_file() and reference.read_text().strip() != folder.name:
        _write(reference, folder.name)
    return folder


def _latest_commit(repo: str, branch: str, cached: str) -> str:
    """A new release may have been pushed under the same name."""
    from huggingface_hub import HfApi, constants

    try:
        return (
            HfApi(constants.ENDPOINT).model_info(repo, revision=branch, timeout=_LOOKUP_SECONDS).sha or cached
        )
    except Exception as error:
        logging.getLogger(__name__).warning(
            f"Could not ask the Hub whether '{repo}' has changed, so its cached commit {cached[:12]} is used. "
            f"Set HF_HUB_OFFLINE=1 not to ask. ({_first_line(error)})"
        )
        return cached


def download_weights(repo: str, commit: str) -> None:
    try:
        folder = _download(repo, commit, ["model*.safetensors"])
        if not any(folder.glob("model*.safetensors")):
            _download(repo, commit, ["pytorch_model*.bin"])
    except Exception as error:
        raise HarnessError(f"Cannot download the weights of '{repo}': {_first_line(error)}") from error


def weight_shapes(repo: str, commit: str | None) -> dict[str, list[int]]:
    """The shapes of weights that are not downloaded yet; empty when the Hub does not say."""
    from huggingface_hub import get_safetensors_metadata

    try:
        files = get_safetensors_metadata(repo, revision=commit).files_metadata.values()
    except Exception:
        return {}
    return {name: tensor.shape for file in files for name, tensor in file.tensors.items()}


def _download(repo: str, revision: str | None, patterns: list[str]) -> Path:
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(repo, revision=revision, allow_patterns=patterns, ignore_patterns=["*/*"]))


def _write(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
    except OSError:
        pass  # A read-only cache is checked against the Hub each time.


def _explain(repo: str, revision: str | None, error: Exception) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.GatedRepoError):
        return f"'{repo}' is gated. Accept its terms on the Hub, then run `hf auth login` or set HF_TOKEN."
    if isinstance(error, errors.RevisionNotFoundError):
        return f"'{repo}' has no revision '{revision}'. Give a branch, a tag or a commit."
    if isinstance(error, errors.RepositoryNotFoundError):
        return (
            f"'{repo}' is neither a folder nor a model on the Hub. Check the spelling; "
            "for a private model, run `hf auth login` or set HF_TOKEN."
        )
    wanted = f"'{repo}' at revision '{revision}'" if revision else f"'{repo}'"
    return (
        f"{wanted} is not a folder, is not in the Hub cache and could not be downloaded. "
        f"Check the spelling and the network, or give a checkpoint folder. ({_first_line(error)})"
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
