"""What plain transformers says, one unpadded sequence at a time and with no cache."""

import torch


@torch.inference_mode()
def next_logprobs(model, context, targets=(), decoder_start=()):
    """One row for each target, and one more for what follows them."""
    if model.config.is_encoder_decoder:
        decoder_inputs = torch.tensor([[*decoder_start, *targets]])
        logits = model(input_ids=torch.tensor([context]), decoder_input_ids=decoder_inputs).logits
    else:
        logits = model(input_ids=torch.tensor([[*context, *targets]]), use_cache=False).logits
    return logits[0, -len(targets) - 1 :].double().log_softmax(-1)


def logprob(model, context, targets, decoder_start=()):
    rows = next_logprobs(model, context, targets[:-1], decoder_start)
    return sum(row[target].item() for row, target in zip(rows, targets, strict=True))


def ask(model, *requests):
    """A backend's responses in the order of the requests, each of which must be answered exactly once."""
    answered = list(model.answer(requests))
    assert sorted(place for place, _ in answered) == list(range(len(requests)))
    return [response for _, response in sorted(answered, key=lambda pair: pair[0])]
