"""Time harness and lm-evaluation-harness side by side, and check that their answers agree.

    python -m benchmarks.speed [WORKLOAD ...] [--mirror DIR] [--scale 0.5]

Each run is a new process with one thread and empty caches, and times are CPU seconds. The exit status is 1
if the answers differ.
"""

import argparse
import importlib.metadata
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.speed.workloads import MODEL, WINDOW, WORKLOADS, Workload, disagreements
from harness.config import quote
from harness.models.local import hardware
from harness.models.local.checkpoint import resolve

ROOT = Path(__file__).parents[2]
COLUMNS = (
    *("Work", "Items", "Model time, s", "Ratio", "Target", "Whole process, s", "Ratio"),
    *("Peak memory, MB", "lm-eval batch", "Share of peak FLOP/s", "Answers"),
)


def measure(module: str, folder: Path, *arguments: object, **environment: str) -> dict:
    """Run one of this package's programs, and add what its whole process used to its report."""
    report, log = folder / "report.json", folder / "log.txt"
    threads = dict.fromkeys(
        ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1"
    )
    command = [sys.executable, "-m", f"benchmarks.speed.{module}", report, *map(str, arguments)]
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=ROOT, env=os.environ | threads | environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{log.read_text()[-3000:]}\nbenchmarks.speed.{module} failed.")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return json.loads(report.read_text()) | {
        "seconds": usage.ru_utime + usage.ru_stime,
        "megabytes": megabytes,
    }


def compare(name: str, workload: Workload, mirror: Path | None, folder: Path) -> tuple[list[str], bool]:
    """One row of the table, and whether the answers agree."""
    overrides = [
        f"model={MODEL}",
        "model.device=cpu",
        f"model.window={WINDOW}",
        f"scenario={name}",
        f"limit={workload.items}",
    ]
    overrides += [
        *workload.overrides,
        "metric=accuracy",
        "site=null",
        f"db={quote(str(folder / 'results.db'))}",
    ]
    overrides += [f"mirror={quote(str(mirror.resolve()))}"] if mirror else []
    ours = measure("ours", folder, *overrides)
    peak = measure("peak", folder)["flops_per_second"]
    print(f"{name}: harness, {ours['model_seconds']:.1f} s; peak {peak / 1e9:.0f} GFLOP/s", file=sys.stderr)

    rows = folder / "rows.jsonl"
    rows.write_text("".join(json.dumps(row) + "\n" for row in ours["rows"]))
    runs = {}
    for size in workload.batch_sizes:
        runs[size] = measure(
            "peer", folder, rows, workload.kind, size, HF_DATASETS_CACHE=str(folder / f"cache{size}")
        )
        took = f"{runs[size]['model_seconds']:.1f} s, {runs[size]['megabytes']:.0f} MB"
        print(f"{name}: lm-eval at batch size {size}, {took}", file=sys.stderr)
    size, theirs = min(runs.items(), key=lambda run: run[1]["model_seconds"])

    differing, gap = disagreements(workload.kind, ours["answers"], theirs["answers"])
    ratio = theirs["model_seconds"] / ours["model_seconds"]
    return [
        workload.title,
        str(len(ours["answers"])),
        f"{ours['model_seconds']:.1f} / {theirs['model_seconds']:.1f}",
        f"{ratio:.2f}",
        f"{workload.target:g}, {'met' if ratio >= workload.target else 'MISSED'}",
        f"{ours['seconds']:.1f} / {theirs['seconds']:.1f}",
        f"{theirs['seconds'] / ours['seconds']:.2f}",
        f"{ours['megabytes']:.0f} / {theirs['megabytes']:.0f}",
        str(size),
        f"{ours['flops'] / ours['model_seconds'] / peak:.0%}",
        f"{differing} DIFFER" if differing else f"within {gap:.0e}" if gap else "same",
    ], not differing


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)}; default: all"
    )
    parser.add_argument("--mirror", type=Path, help="read the data from a mirror, as does HARNESS_MIRROR")
    parser.add_argument("--scale", type=float, default=1, help="multiply the number of items")
    parser.add_argument("--batch-size", type=int, nargs="+", help="the sizes at which to try lm-eval")
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload '{unknown.pop()}'; choose from {', '.join(WORKLOADS)}")
    if not importlib.util.find_spec("lm_eval"):
        parser.error("this needs lm-eval: pip install '.[bench]'")

    resolve(MODEL).fetch()
    table, agreed = [COLUMNS, ["---"] * len(COLUMNS)], True
    for name in args.workloads or WORKLOADS:
        usual = WORKLOADS[name]
        items = max(1, round(usual.items * args.scale))
        workload = replace(usual, items=items, batch_sizes=args.batch_size or usual.batch_sizes)
        with tempfile.TemporaryDirectory() as folder:
            row, agrees = compare(name, workload, args.mirror, Path(folder))
        table.append(row)
        agreed &= agrees
    versions = ", ".join(
        f"{name} {importlib.metadata.version(name)}" for name in ("lm-eval", "torch", "transformers")
    )
    print(
        f"{MODEL}, float32, one thread of {hardware.processor()}; {versions}. Pairs are harness / lm-eval.\n"
    )
    print("\n".join(f"| {' | '.join(row)} |" for row in table))
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
