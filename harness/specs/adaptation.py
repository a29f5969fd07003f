"""How a scenario's instances are put to a model."""

from dataclasses import dataclass
from typing import Literal

Method = Literal[
    "generate",  # free text
    "choice_letter",  # list the choices; compare the letters' log-probabilities
    "choice_generate",  # list the choices; read the letter from generated text (HELM's joint method)
    "choice_text",  # compare the summed log-probabilities of the choices' own text
    "choice_text_per_token",  # HELM's separate_original
    "choice_text_per_byte",
    "choice_text_per_char",  # lm-evaluation-harness's acc_norm
    "choice_calibrated",  # HELM's separate_calibrated
    "continuation",  # right when greedy decoding would write the answer (LAMBADA)
    "language_model",  # score the whole input
    "ranking",  # one yes/no question per passage (HELM's ranking_binary)
]


@dataclass(frozen=True)
class Wording:
    """The text around an instance. A field left unset keeps the scenario's own."""

    instructions: str | None = None
    input_prefix: str | None = None
    input_suffix: str | None = None
    output_prefix: str | None = None
    output_suffix: str | None = None


@dataclass(frozen=True)
class Adaptation:
    method: Method | None = None  # unset: choice_letter where there are choices, else generate
    instructions: str = ""
    system: str = ""
    input_prefix: str = ""
    input_suffix: str = "\n"
    output_prefix: str = "Answer: "
    output_suffix: str = "\n"
    separator: str = "\n"
    wording: str = "default"  # a name in the scenario's `wordings`, or a built-in one
    chat: bool = True  # false: never wrap in a chat template, as for sentence completion
    shots: int = 0
    shuffle_choices: bool = False
    chain_of_thought: bool = False
    max_tokens: int = 64
    stop: tuple[str, ...] = ()
    temperature: float = 0.0
    top_p: float = 1.0
    samples: int = 1
    vote: bool = False  # the commonest extracted answer among the samples is the prediction
    extract: Literal["text", "number", "boxed"] = "text"
