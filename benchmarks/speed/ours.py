"""The real `harness run`, with a clock round the model. Arguments: REPORT.json, then the overrides."""

import json
import sys
import time
from pathlib import Path

from harness.cli.main import main
from harness.models.local import LocalModel

report = {"model_seconds": 0.0, "flops": 0, "rows": [], "answers": []}
untimed_answer = LocalModel.answer


def count_flops(model):
    """Only what the answers need: the matrix products of each computed token, and attention to its ancestors."""
    config, head = model.config, model.get_output_embeddings().weight
    matrices = sum(
        weight.numel() for weight in model.parameters() if weight.ndim == 2 and weight.shape != head.shape
    )

    def count(_, __, inputs):
        seen = int((inputs["position_ids"] + 1).sum())
        report["flops"] += 2 * matrices * inputs["input_ids"].numel() + 2 * head.numel() * len(
            inputs["logits_to_keep"]
        )
        report["flops"] += 4 * config.num_hidden_layers * config.hidden_size * seen

    return model.register_forward_pre_hook(count, with_kwargs=True)


def timed_answer(self, requests):
    """Like lm-eval's model time, this covers tokenising and leaves out loading and storing."""
    with count_flops(self.load().engine.model):
        started = time.process_time()
        for place, response in untimed_answer(self, requests):
            report["model_seconds"] += time.process_time() - started
            choices = response.continuations
            report["rows"].append({"prompt": response.prompt, "choices": [choice.text for choice in choices]})
            is_document = "stride" in response.values
            report["answers"].append(
                [choice.logprob for choice in choices] or (response.logprob if is_document else response.text)
            )
            yield place, response
            started = time.process_time()


if __name__ == "__main__":
    LocalModel.answer = timed_answer
    status = main(["run", *sys.argv[2:]])
    Path(sys.argv[1]).write_text(json.dumps(report))
    sys.exit(status)
