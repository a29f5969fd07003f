"""Oren et al.'s experiment in small: train a tiny model with test sets injected, then test it with the command.

python -m benchmarks.contamination [--seeds 3] [--unseen 200] [--plot docs/contamination.svg]
"""

import argparse
import contextlib
import io
import json
import math
import random
import tempfile
from pathlib import Path

from harness.cli.main import main as harness

COPIES = (1, 4, 10, 30, 100)
EXAMPLES, FILLERS, WINDOW = 100, 50, 64
# Words without digits, so that nothing in them looks like an id.
WORDS = [
    first + vowel + last for first in "bdfgklmnprstvz" for vowel in "aeiou" for last in "bdfgklmnprstvzx"
][:1000]


def new_set(draw):
    return [
        f"{' '.join(draw.choices(WORDS, k=draw.randint(3, 5)))} ? {draw.choice(WORDS)}\n"
        for _ in range(EXAMPLES)
    ]


def tokenizer():
    from tokenizers import Regex, Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    core = Tokenizer(models.WordLevel({word: token for token, word in enumerate(["\n", "?", *WORDS])}, "?"))
    core.pre_tokenizer = pre_tokenizers.Split(Regex(r"\S+|\n"), "removed", invert=True)
    return PreTrainedTokenizerFast(tokenizer_object=core, bos_token="\n", eos_token="\n")


def train(folder, documents, seed):
    """One pass of a two-layer GPT-2 over the documents, cut into blocks and shuffled."""
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel, get_linear_schedule_with_warmup
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    words = tokenizer()
    with torch.random.fork_rng(), torch.enable_grad():
        torch.manual_seed(seed)
        tokens = torch.tensor(
            [token for ids in words(list(map("".join, documents)))["input_ids"] for token in ids]
        )
        blocks = tokens[: len(tokens) // WINDOW * WINDOW].view(-1, WINDOW)
        batches = blocks[torch.randperm(len(blocks))].split(4)
        shape = {"n_positions": WINDOW, "n_embd": 64, "n_layer": 2, "n_head": 4}
        no_dropout = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0)
        model = GPT2LMHeadModel(
            GPT2Config(vocab_size=len(words), bos_token_id=0, eos_token_id=0, **shape, **no_dropout)
        )
        optimiser = torch.optim.AdamW(model.parameters(), lr=3e-3, weight_decay=0, fused=True)
        schedule = get_linear_schedule_with_warmup(optimiser, 20, len(batches))
        for batch in batches:
            model(batch, labels=batch).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
    model.save_pretrained(folder)
    words.save_pretrained(folder)


def prepare(folder, seed, unseen):
    """Write the model, and the test sets as copies_N.txt, reshuffled.txt and unseen_N.txt."""
    draw = random.Random(seed)
    sets = {f"copies_{copies}": new_set(draw) for copies in COPIES} | {"reshuffled": new_set(draw)}
    documents = [sets[f"copies_{copies}"] for copies in COPIES for _ in range(copies)]
    documents += [draw.sample(sets["reshuffled"], EXAMPLES) for _ in range(30)]
    documents += [new_set(draw) for _ in range(FILLERS)]
    draw.shuffle(documents)
    train(folder / "model", documents, seed)
    sets |= {f"unseen_{number}": new_set(draw) for number in range(unseen)}
    for name, lines in sets.items():
        (folder / f"{name}.txt").write_text("".join(lines))
    return list(sets)


def order_tests(folder, names, *settings):
    files = ",".join(str(folder / f"{name}.txt") for name in names)
    places = [f"model={folder / 'model'}", f"scenario={files}", f"db={folder / 'results.db'}", "site=null"]
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        status = harness(["contamination", *places, "shards=10", *settings, "--json"])
    if status:
        raise SystemExit(err.getvalue())
    return {test["scenario"]: test for test in json.loads(out.getvalue())["tests"]}


def plot(runs):
    """The headline p against the number of copies, on logarithmic axes."""

    def x(copies):
        return 80 + 200 * math.log10(copies)

    def y(p):
        return 20 - 44 * math.log10(p)

    def label(left, top, words, anchor="middle"):
        return f'<text x="{left:.0f}" y="{top:.0f}" text-anchor="{anchor}" fill="#444">{words}</text>'

    shapes = ['<rect width="520" height="300" fill="white"/>', label(280, 292, "Copies in the training data")]
    shapes.append(f'<g transform="translate(14 130) rotate(-90)">{label(0, 0, "p, exact sharded check")}</g>')
    for power in range(6):
        p = 10.0**-power
        shapes += [
            f'<path d="M70 {y(p):.0f}H500" stroke="#e4e4e4"/>',
            label(66, y(p) + 4, f"{p:.{power}f}", "end"),
        ]
    shapes += [label(x(copies), 266, copies) for copies in COPIES]
    shapes.append(f'<path d="M70 {y(0.05):.0f}H500" stroke="#888" stroke-dasharray="5 4"/>')
    shapes.append(label(500, y(0.05) - 5, "p = 0.05", "end"))
    for seed, tests in enumerate(runs):
        colour = ("#3b4fd0", "#c2570c", "#0f8a6a")[seed % 3]
        points = [(round(x(copies)), round(y(tests[f"copies_{copies}"]["p_value"]))) for copies in COPIES]
        shapes.append(f'<path d="M{"L".join(f"{a} {b}" for a, b in points)}" fill="none" stroke="{colour}"/>')
        shapes += [f'<circle cx="{a}" cy="{b}" r="4" fill="{colour}"/>' for a, b in points]
    frame = (
        'xmlns="http://www.w3.org/2000/svg" width="520" height="300" font-family="sans-serif" font-size="12"'
    )
    return "\n".join([f"<svg {frame}>", *shapes, "</svg>", ""])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--unseen", type=int, default=200, help="sets for each seed that the model never saw")
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    runs, nulls = [], []
    for seed in range(args.seeds):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            names = prepare(folder, seed, args.unseen)
            seen = len(COPIES) + 1
            whole = order_tests(folder, names[:seen], "test=permutation")
            runs.append(whole)
            nulls.append(list(order_tests(folder, names[seen:], "permutations=10").values()))

    print("| Set | Exact sharded p | Sharded t-test p | Permutation p |\n|---|---|---|---|")
    for name in runs[0]:
        cells = [
            " / ".join(f"{run[name][key]:.2g}" for run in runs)
            for key in ("p_value", "p_t_test", "p_permutation")
        ]
        print(f"| {name} | {' | '.join(cells)} |")
    for title, fired in {
        "exact sharded p < 0.05": lambda test: test["p_value"] < 0.05,
        "t-test p < 0.05": lambda test: test["p_t_test"] < 0.05,
        "flagged after correction": lambda test: test["verdict"] != "none",
        "warned about": lambda test: bool(test["warnings"]),
    }.items():
        print(
            f"Of {args.unseen} unseen sets, {title}: {' / '.join(str(sum(map(fired, own))) for own in nulls)}"
        )
    if args.plot:
        args.plot.write_text(plot(runs))


if __name__ == "__main__":
    main()
