"""Prove each of Qwen3.8-27B's decoder layers from cold, and refute a wrong copy of each.

    python benchmarks/whole_layers.py [-k TEXT] [--jobs 2] [--only proofs|faults]

A layer's time includes the proofs of all the launchers that it rests on. The wrong copies share one
cache of those.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLAIMS = "kernels/functions/whole_layers.py"
FAULTS = {
    "attention_prefill": ("no norm of q", "norm.head_norm(q, q_norm)", "q"),
    "attention_decode": ("k and v swapped", "kv_write(k, v,", "kv_write(v, k,"),
    "deltanet_prefill": ("no norm before the MLP", "norm.rmsnorm(x, post_attn_norm)", "x"),
    "deltanet_decode": ("g and beta swapped", "v, g, beta)\n    o = ", "v, beta, g)\n    o = "),
}


def verify(folder, layer, flags):
    """The verdict, and the seconds that it took: on the clock, and of CPU."""
    command = [sys.executable, "-m", "theformalera", "verify", CLAIMS, "-k", layer, "--json", "-"]
    began, before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    ran = subprocess.run([*command, *flags], cwd=folder, capture_output=True, text=True)
    spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    (result,) = json.loads(ran.stdout)["results"]
    line = (result["counterexample"] or {}).get("line")
    verdict = f"{result['verdict']} at line {line}" if line else result["verdict"]
    return verdict, len(result["rests_on"]), f"{time.monotonic() - began:.1f}", f"{spent:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="")
    parser.add_argument("--jobs", default="2")
    parser.add_argument("--only", choices=("proofs", "faults"))
    options = parser.parse_args()
    flags = ["--jobs", options.jobs, "--timeout", "600"]
    print(
        "| Layer | Change | Verdict | Claims | Seconds | CPU seconds |\n|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in ("kernels", "specs"):
            shutil.copytree(ROOT / name, Path(folder, name))
        shutil.copy(ROOT / "theformalera.toml", folder)
        source = (ROOT / "kernels/layers.py").read_text()
        for layer, (what, old, new) in FAULTS.items():
            assert source.count(old) == 1
            runs = {
                "proofs": ("none", source, ["--no-cache"]),
                "faults": (what, source.replace(old, new), []),
            }
            for kind, (change, text, more) in runs.items():
                if options.k in layer and options.only in (None, kind):
                    Path(folder, "kernels/layers.py").write_text(text)
                    cells = layer, change, *verify(folder, layer, [*flags, *more])
                    print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
