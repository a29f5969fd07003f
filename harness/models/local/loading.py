"""Load a checkpoint's tokenizer and weights, and refuse any that would load wrongly."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from harness.errors import HarnessError, InputError
from harness.models.local.checkpoint import Checkpoint


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    device = torch.device(name)
    count = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if (device.index or 0) >= count[device.type]:
        raise InputError(f"model.device is '{name}', but torch finds no such device. Use model.device=auto.")
    return device


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    with quietly(checkpoint, "tokenizer"):
        return transformers.AutoTokenizer.from_pretrained(checkpoint.folder, trust_remote_code=False)


def load_model(checkpoint: Checkpoint, dtype: str, device: torch.device) -> Any:
    encoder_decoder = checkpoint.config.get("is_encoder_decoder")
    loader = transformers.AutoModelForSeq2SeqLM if encoder_decoder else transformers.AutoModelForCausalLM
    folder = checkpoint.fetch()
    # The default attention kernel cannot cap its scores.
    options = {"attn_implementation": "eager"} if checkpoint.config.get("attn_logit_softcapping") else {}
    with quietly(checkpoint, "weights"):
        model, report = loader.from_pretrained(
            folder, dtype=getattr(torch, dtype), output_loading_info=True, trust_remote_code=False, **options
        )
        if missing := sorted(report["missing_keys"]):
            raise InputError(
                f"'{checkpoint.repo}' lacks {len(missing)} of a language model's weights, such as "
                f"'{missing[0]}', and they would be random. Save the whole model, with its output layer."
            )
        return model.to(device).eval()


def end_tokens(checkpoint: Checkpoint, tokenizer: Any) -> frozenset[int]:
    """Chat models often name the end of a turn only in their generation config."""
    found = set()
    for source in (
        checkpoint.config,
        checkpoint.generation_config(),
        {"eos_token_id": tokenizer.eos_token_id},
    ):
        tokens = source.get("eos_token_id")
        found.update(tokens if isinstance(tokens, list) else [tokens])
    return frozenset(token for token in found if token is not None)


def forget_decoding_settings(model: Any) -> None:
    """So that a checkpoint's sampling, penalties and forced tokens never apply."""
    start = model.generation_config.decoder_start_token_id
    model.generation_config = transformers.GenerationConfig(decoder_start_token_id=start, pad_token_id=0)


@contextmanager
def quietly(checkpoint: Checkpoint, part: str) -> Iterator[None]:
    """No logs or bars from transformers, and whatever it raises becomes a message."""
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except HarnessError:
        raise
    except Exception as error:  # transformers raises many kinds.
        reason = str(error).strip().partition("\n")[0]
        raise HarnessError(f"Cannot load the {part} of '{checkpoint.repo}': {reason}") from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
