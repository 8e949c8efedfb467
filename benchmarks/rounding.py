"""Runs the kernels of tests/rounding_cases.py on a GPU, and writes the table that the tests read.

python benchmarks/rounding.py [FILE]
"""

import json
import sys
import tempfile
from pathlib import Path

import torch
import triton

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import rounding_cases as cases  # noqa: E402


def main():
    if not torch.cuda.is_available():
        sys.exit("this needs a GPU")
    given = [torch.from_numpy(x.copy()).cuda() for x in cases.inputs()]
    table = {"from": f"{torch.cuda.get_device_name()}, Triton {triton.__version__}"}
    with tempfile.TemporaryDirectory() as folder:
        module = cases.load(folder)
        for n, case in enumerate(cases.CASES):
            y = torch.zeros(cases.LANES, dtype=torch.int64 if case.bits else torch.float32).cuda()
            getattr(module, f"kernel_{n}")[(1,)](*given, y, enable_fp_fusion=False)
            table[case.code] = " ".join(map(str, y.cpu().numpy()))
    Path(sys.argv[1] if sys.argv[1:] else cases.TABLE).write_text(
        json.dumps(table, indent=0) + "\n"
    )


if __name__ == "__main__":
    main()
