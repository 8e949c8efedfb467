"""Draw each round's kernels from the libraries on PYTHONPATH, and print where they are.

python benchmarks/serving/draw.py

A kernel is listed if it is a top-level jit function that its own module launches, its path or name
has a word of KINDS and none of OTHERS, and `covered.txt` lacks its name. Of kernels that share a
name, the first is listed. Each library's list is shuffled once, and dealt to the rounds by SHARES.
"""

from __future__ import annotations

import ast
import importlib.util
import random
import re
from collections.abc import Iterator
from pathlib import Path

SEED, ROUNDS = 18, 3
SHARES = {"mamba_ssm": 4, "unsloth": 4, "torchao": 4, "flag_gems": 6, "vllm": 11, "sglang": 11}
KINDS = re.compile(
    "norm|activation|silu|gelu|glu|rope|rotary|cache|kv|attn|attention|merge|quant|fp8|fp4|nf4|int8"
    "|int4|rout|gating|topk|top_k|sampl|softmax|logit|penalt|moe|expert|mamba|ssm|ssd|recurrent|state"
)
OTHERS = re.compile(
    # Training, tests and other vendors' hardware.
    r"bwd|backward|grad|_d[wx]\b|_d[wx]_|loss|train|optim|test|bench|experimental"
    r"|ascend|[/_]npu|xpu|musa|amd|rocm|aiter|gfx|[/_]hip|cpu|runtime/backend"
)


def listing(package: str, seen: set[str]) -> Iterator[str]:
    spec = importlib.util.find_spec(package)
    if spec is None or not spec.submodule_search_locations:
        raise SystemExit(f"{package} is not a package on PYTHONPATH")
    folder = Path(next(iter(spec.submodule_search_locations)))
    for file in sorted(folder.rglob("*.py")):
        if "triton.jit" not in (source := file.read_text()):
            continue
        path = file.relative_to(folder.parent).with_suffix("").as_posix()
        for node in ast.parse(source).body:
            if not isinstance(node, ast.FunctionDef) or node.name in seen:
                continue
            is_jit = any("triton.jit" in ast.unparse(each) for each in node.decorator_list)
            words = f"{path}:{node.name}".lower()
            launched = re.search(rf"\b{node.name}\)?\[", source)
            if is_jit and launched and KINDS.search(words) and not OTHERS.search(words):
                seen.add(node.name)
                yield f"{path.replace('/', '.').removesuffix('.__init__')}:{node.name}"


def main() -> None:
    seen = set(Path(__file__).with_name("covered.txt").read_text().split())
    for package, share in SHARES.items():
        kernels = list(listing(package, seen))
        random.Random(SEED).shuffle(kernels)
        for place, kernel in enumerate(kernels[: ROUNDS * share]):
            print(place // share + 1, kernel, f"of {len(kernels)}", sep="\t")


if __name__ == "__main__":
    main()
