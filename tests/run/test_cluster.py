import ast
import os
import re
import signal
import socket
import subprocess
import sys

import pytest
from shell_support import GOOD, HEAD, WRONG, kernel, spec, until

from theformalera.run import cluster

distributed = pytest.importorskip("distributed")
# The first worker to import this file, which it does from a copy, kills the Dask worker above it.
FATAL = """
import os, pathlib, signal, time
mark = pathlib.Path(os.environ["KERNEL_MARK"])
if str(mark.parent) != os.path.dirname(__file__) and not mark.exists():
    mark.touch()
    worker = int(pathlib.Path(f"/proc/{os.getppid()}/stat").read_text().split()[3])
    os.kill(worker, signal.SIGKILL)
    time.sleep(60)
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """A scheduler and two workers on loopback, in a folder that holds no project."""
    folder = tmp_path_factory.mktemp("cluster")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=options
    ) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        command += ["--dashboard-address=127.0.0.1:0", f"--local-directory={folder}"]
        workers = [subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) for _ in "12"]
        try:
            until(lambda: len(local.scheduler.workers) == 2)
            yield local.scheduler_address
        finally:
            for worker in workers:
                os.kill(worker.pid, signal.SIGKILL)
                worker.wait()


def test_the_report_equals_a_local_one_though_a_worker_dies(verify, address, tmp_path, monkeypatch):
    monkeypatch.setenv("KERNEL_MARK", str(tmp_path / "mark"))
    # The scheduler and earlier tests have put folders of their own on this process's path.
    fresh = subprocess.check_output([sys.executable, "-c", "import sys; print(sys.path[1:])"])
    launcher, tests = os.path.dirname(sys.executable), os.path.dirname(os.path.dirname(__file__))
    monkeypatch.setattr("sys.path", [launcher, tests, *ast.literal_eval(fresh.decode())])
    sources = {
        "theformalera.toml": "[project]\nkernels = ['.']\nspecs = ['specs']",
        "specs/s.py": spec(),
        "a.py": FATAL + GOOD,
        "pkg/__init__.py": "",
        "pkg/sizes.py": "SIZE = 32",
        "pkg/b.py": "from .sizes import SIZE\n"
        + HEAD
        + kernel("b", "acme/ops@1.0:add", block="SIZE"),
        "wrong.py": WRONG + kernel("mistyped", "acme/ops@1.0:sub"),
    }
    reports, scripts = [], []
    for flags in ([], ["--scheduler", address]):
        run = verify(sources, "--no-cache", "--reproducers", ".", *flags)
        assert run.report, run.err
        reports.append([{**result, "seconds": 0} for result in run.report["results"]])
        scripts.append((tmp_path / "reproduce_wrong_subtract.py").read_text())
    assert [result["verdict"] for result in reports[0]] == ["PROVED", "PROVED", "FAILED", "ERROR"]
    assert reports[0] == reports[1]
    # The local workers' fork server may be an earlier test's, with more folders on its path.
    lines = [re.search(r"import_folders=(.*),", script) for script in scripts]
    local, remote = (ast.literal_eval(line[1]) for line in lines)
    assert local[:2] == remote[:2] == ("specs", ".") and {*remote} <= {*local}
    rest = [script.replace(line[0], "") for script, line in zip(scripts, lines, strict=True)]
    assert rest[0] == rest[1] and "wrong.py" in rest[0]
    assert (tmp_path / "mark").exists()


def test_secrets_stay_on_the_client(verify, address, tmp_path, monkeypatch, caplog):
    for name in ("KERNEL_UNASKED", "KERNEL_TOKEN", "TRITON_API_KEY"):
        monkeypatch.setenv(name, "fake-secret")
    spy = f"""
import os
seen = [os.environ.copy(), os.environ.get("KERNEL_TOKEN")]
seen += [open(name).read() for name in (".env", "local.txt") if os.path.exists(name)]
if os.getcwd() != {str(tmp_path)!r}:
    print(seen, file=open({str(tmp_path / "seen")!r}, "a"))
"""
    needy = "SIZE = int(open('.size').read())\n" + HEAD + kernel("needy", block="SIZE")
    private = {".env": "fake-secret", "local.txt": "fake-secret", ".gitignore": "local.txt"}
    subprocess.run(["git", "init", "-q"], check=True)
    sources = {**private, "a.py": spy + GOOD, "b.py": needy, ".size": "64"}
    assert verify(sources, ".", "--scheduler", address).column("verdict") == ["PROVED", "PROVED"]
    assert "fake-secret" not in (tmp_path / "seen").read_text()
    assert [text.split()[0] for text in caplog.messages if "this machine" in text] == ["needy"]


def test_other_versions_are_refused(verify, address, monkeypatch):
    ours = cluster.tool_versions()
    monkeypatch.setattr(cluster, "tool_versions", lambda: {**ours, "triton": "1.0"})
    run = verify({"k.py": GOOD}, "k.py", "--scheduler", address)
    assert run.code == 2 and f"other versions: triton {ours['triton']} (here 1.0)" in run.err


def test_an_unreachable_scheduler_is_explained(verify, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        port = unheard.getsockname()[1]
        run = verify({"k.py": GOOD}, "k.py", "--scheduler", f"tcp://127.0.0.1:{port}")
    assert run.code == 2 and f"cannot reach tcp://127.0.0.1:{port}" in run.err
