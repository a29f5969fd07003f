import pytest
import torch
from torch.nn.functional import linear

from harness.models.local import kernels
from tests.models.tiny import tiny_model

AVAILABLE = kernels.KERNELS if torch.backends.mkldnn.is_available() else [linear]


@pytest.mark.parametrize("kernel", AVAILABLE)
@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
@torch.inference_mode()
def test_every_kernel_gives_the_same_logits(architecture, kernel):
    model = tiny_model(architecture)
    for name, weight in model.named_parameters():
        if name.endswith("bias"):
            weight.copy_(torch.linspace(-1, 1, len(weight)))
    batches = [torch.arange(rows * length).view(rows, length) for rows, length in ((1, 1), (2, 5), (2, 50))]
    expected = [model(batch).logits for batch in batches]
    kernels.install(model, kernel, kernel)
    torch.testing.assert_close([model(batch).logits for batch in batches], expected, atol=1e-4, rtol=0)


def test_a_kernel_that_is_missing_or_wrong_is_never_chosen(monkeypatch):
    def missing(rows, weight, bias):
        raise AttributeError

    def instant_but_wrong(rows, weight, bias):
        return torch.zeros(1, 1)

    monkeypatch.setattr(kernels, "KERNELS", (linear, missing, instant_but_wrong))
    assert kernels.fastest([torch.eye(512)], 256) is linear
