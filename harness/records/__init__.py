"""The vocabulary that the stages hand each other: frozen dataclasses of plain data."""

from harness.records.instances import ORIGINAL, Contrast, Dataset, Instance, Message
from harness.records.models import Model, ModelInfo, Models
from harness.records.predictions import Evidence, Prediction
from harness.records.requests import (
    ChoiceRequest,
    DocumentRequest,
    Example,
    GenerationRequest,
    ProfileRequest,
    Prompt,
    Request,
    ScorerRequest,
)
from harness.records.responses import Continuation, Response
from harness.records.scores import ItemValue, Score

__all__ = [
    "ORIGINAL",
    "ChoiceRequest",
    "Continuation",
    "Contrast",
    "Dataset",
    "DocumentRequest",
    "Evidence",
    "Example",
    "GenerationRequest",
    "Instance",
    "ItemValue",
    "Message",
    "Model",
    "ModelInfo",
    "Models",
    "Prediction",
    "ProfileRequest",
    "Prompt",
    "Request",
    "Response",
    "Score",
    "ScorerRequest",
]
