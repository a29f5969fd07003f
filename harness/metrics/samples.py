"""The several samples of one prediction, taken one at a time."""

from dataclasses import replace

from harness.answers import LETTERS, read_answer, read_boxed, read_choice, read_number
from harness.metrics.measurement import NotMeasured
from harness.records import Evidence, Prediction, Response
from harness.specs.adaptation import Adaptation


def generated(evidence: Evidence) -> list[Prediction]:
    """The unperturbed predictions in which the model wrote freely."""
    predictions = evidence.originals
    written = [p for p in predictions if p.method == "generate"]
    if predictions and not written:
        raise NotMeasured(f"the model writes no free text under the method '{predictions[0].method}'")
    return written


def output(prediction: Prediction) -> str:
    """What the model wrote in its likeliest sample, with nothing extracted or stripped."""
    return prediction.samples[0].text if prediction.samples else prediction.text


def each_sample(prediction: Prediction, style: Adaptation) -> list[Prediction]:
    """The prediction as it would be if each sample were the only one."""
    return [_alone(prediction, sample, style) for sample in prediction.samples]


def _alone(prediction: Prediction, sample: Response, style: Adaptation) -> Prediction:
    instance, text = prediction.instance, sample.text.strip()
    answer: str | None = text
    picked: tuple[int, ...] = ()
    if prediction.method == "choice_generate":
        place = read_choice(text, instance.choices)
        answer, picked = (None, ()) if place is None else (LETTERS[place], (place,))
        text = instance.choices[picked[0]] if picked and (text == answer or style.chain_of_thought) else ""
    elif style.extract != "text":
        answer = read_number(text, instance.input) if style.extract == "number" else read_boxed(text)
    elif style.chain_of_thought:
        answer = text = (read_answer(text, instance.answers, instance.input) or "").rstrip(".*")
    return replace(
        prediction, text=text, answer=answer, samples=(sample,), picked=picked, unparsed=not answer
    )
