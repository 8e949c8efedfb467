"""Kernels and jobs for the tests of the command line. Workers import the jobs from here."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

HEAD = "import triton\nimport triton.language as tl\n\nimport theformalera as tfe\n"
TARGET = "Qwen/Qwen3.8-27B@1.0:layers[*].attn_residual"


def kernel(name="add", target=TARGET, extra="", value="x + h", mask="offs < n", block="128"):
    return f"""

@tfe.implements({target!r}, grid=("cdiv(T * 5120, BLOCK)",),
                bind={{"X": "x", "Hh": "h", "Y": "y", "n": "T * 5120", "BLOCK": {block}}}, {extra})
@triton.jit
def {name}(X, Hh, Y, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(X + offs, mask={mask}, other=0.0)
    h = tl.load(Hh + offs, mask={mask}, other=0.0)
    tl.store(Y + offs, {value}, mask={mask})
"""


def spec(name="acme/ops@1.0", body="x + h"):
    return f"""
import theformalera as tfe

spec = tfe.Spec({name!r})


@spec.node("add", inputs={{"x": "fp32[T, 5120]", "h": "fp32[T, 5120]"}},
           outputs={{"y": "fp32[T, 5120]"}}, dims={{"T": (1, 4096)}})
def add_spec(x, h):
    return {body}
"""


GOOD = HEAD + kernel()
WRONG = HEAD + kernel("subtract", value="x - h")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def settle(directory, environment):
    """Give a host of the shared pool the surroundings of the test that uses it."""
    os.chdir(directory)
    os.environ.update(environment)


def spawn(*arguments, **options):
    command = [sys.executable, "-m", "theformalera", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, **{**pipes, **options})


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def misbehave(subject):
    """Do what the kernel's name says."""
    name = subject.claim.kernel
    if name == "hangs":
        child = subprocess.Popen(["sleep", "600"])
        Path("pids").write_text(f"{os.getpid()} {child.pid}")
        time.sleep(600)
    if name == "is_killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if name == "kills_its_host":
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(600)
    if name == "exits":
        os._exit(0)
    if name == "raises":
        raise ValueError("no luck")
    if name == "eats_memory":
        return len(bytearray(2**31))
    if name == "cannot_be_pickled":
        return lambda: None
    return name


CALLS = []


def count_calls(subject):
    CALLS.append(subject.target)
    return len(CALLS)


def kernel_type(subject):
    return type(subject.written.stages[0].kernel).__name__, os.environ.get("TRITON_INTERPRET")


def gpu_is_real(subject):
    torch, driver = sys.modules["torch"], sys.modules["triton.runtime.driver"].driver
    patched = [f for f in (torch.cuda.is_available, type(driver).active.fget) if vars(f)]
    return not patched and not torch.overrides.has_torch_function((torch.zeros(1),))


def spec_file(subject):
    return Path(subject.node.place.file).name


def domain_and_policy(subject):
    return subject.annotation.domain, subject.settings.policy["domain_narrowing"]
