"""Time whole epochs of dlkit beside its peers, and print a Markdown table.

python -m benchmarks.training                          every row
python -m benchmarks.training 'lenet-*' rbm import     the rows that match
python -m benchmarks.training mlp-30 --peers torch
"""

import argparse
import multiprocessing
import os
import sys
from fnmatch import fnmatch
from importlib.metadata import version
from tempfile import gettempdir

from threadpoolctl import threadpool_info

from benchmarks.training.contenders import MODULES, able_to_run
from benchmarks.training.timing import import_seconds, peak_flops, race
from benchmarks.training.workloads import WORKLOADS, Workload, drawn
from dlkit import machine

PEERS = {
    "torch": "PyTorch",
    "torch-best": "PyTorch, tuned",
    "torch-compiled": "torch.compile",
    "jax": "JAX",
    "sklearn": "scikit-learn",
}
#: What holds each library to AVX2, as on most laptops. They read these as they are imported.
AVX2 = {
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "TORCHINDUCTOR_CACHE_DIR": f"{gettempdir()}/torchinductor-avx2",  # or it reuses AVX-512 code
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.training",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "rows", nargs="*", default=["*"], help=", ".join([*WORKLOADS, "drawn-*", "import"])
    )
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rounds", type=int, default=5, help="timed epochs for each library")
    parser.add_argument("--seed", type=int, default=0, help="for the sizes of the drawn rows")
    parser.add_argument("--avx2", action="store_true", help="let no library use AVX-512")
    args = parser.parse_args()
    if args.avx2 and not AVX2.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | AVX2)
    workloads = WORKLOADS | drawn(args.seed)
    known = [*workloads, "import"]
    for pattern in args.rows:
        if not any(fnmatch(row, pattern) for row in known):
            parser.error(f"no row matches {pattern}. The rows are {', '.join(known)}")
    if args.rounds < 1:
        parser.error("--rounds must be 1 or more")
    rows = [row for row in known if any(fnmatch(row, pattern) for pattern in args.rows)]

    works = {row: workloads[row] for row in rows if row in workloads}
    peers = [p for p in args.peers if any(p in able_to_run(work) for work in works.values())]
    if works:
        print_table(works, peers, args.rounds)
    if "import" in rows:
        ours, numpy = import_seconds(["dlkit.nn", "numpy"], 3 * args.rounds).values()
        print(f"`import dlkit.nn` takes {1e3 * ours:.0f} ms, {ours / numpy:.2f}× `import numpy`.")


def print_table(works: dict[str, Workload], peers: list[str], rounds: int) -> None:
    multiprocessing.set_forkserver_preload([module for peer in peers for module in MODULES[peer]])
    peak = peak_flops()
    print(setting(peers, peak), end="\n\n")
    titles = ["Row", "dlkit", *(PEERS[peer] for peer in peers), "Target", "Memory, MB"]
    print(f"| {' | '.join(titles)} |\n|:--|{'--:|' * (len(peers) + 1)}:--|--:|")

    shares = []
    for row, work in works.items():
        names = [name for name in able_to_run(work) if name in ("dlkit", *peers)]
        ms, megabytes = race(work, names, rounds)
        ratios = {peer: ms[peer] / ms["dlkit"] for peer in names[1:]}
        cells = [
            row,
            f"{ms['dlkit']:.3g}",
            *(f"{ms[p]:.3g} ({ratios[p]:.2f}×)" if p in ratios else "" for p in peers),
            ", ".join(
                f"{target:g}× {'met' if ratios[peer] >= target else 'MISSED'}"
                for peer, target in work.targets.items()
                if peer in ratios
            ),
            " / ".join(f"{megabytes[name]:.0f}" for name in names),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
        if flops := work.dense_flops():
            shares.append(f"{row} {flops / (ms['dlkit'] / 1e3) / peak:.0%}")
    print("\nTimes are milliseconds for a step. In brackets: how many times as fast dlkit is.")
    if shares:
        print(f"dlkit's share of the peak rate: {', '.join(shares)}.")


def setting(peers: list[str], peak: float) -> str:
    blas = [
        f"{lib['internal_api']} {lib['version']}, kernel {lib.get('architecture', 'unknown')}, "
        f"{lib['num_threads']} threads"
        for lib in threadpool_info()
        if lib["user_api"] == "blas"
    ]
    names = {"torch-best": "torch", "torch-compiled": "torch", "sklearn": "scikit-learn"}
    packages = dict.fromkeys(["numpy", *(names.get(peer, peer) for peer in peers)])
    return (
        f"{machine.hardware()}; dlkit {machine.commit()}; "
        f"{', '.join(f'{package} {version(package)}' for package in packages)}.\n"
        f"BLAS: {'; '.join(blas) or 'unknown'}; {peak / 1e9:.0f} GFLOP/s at its peak."
    )


if __name__ == "__main__":
    main()
