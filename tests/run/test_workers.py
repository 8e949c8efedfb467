import os
import signal

import pytest
import shell_support as support
from shell_support import GOOD, HEAD, is_running, kernel, spawn, until, write

from theformalera.results import Reason
from theformalera.run import pool as pools


def test_each_fault_is_one_failure_and_the_next_job_runs(pool_of):
    faults = {
        "is_killed": "SIGKILL",
        "exits": "exited with status 0",
        "raises": "ValueError: no luck",
        "eats_memory": "memory_gb",
        "cannot_be_pickled": "the worker failed",
        "kills_its_host": "the worker",
    }
    source = HEAD + "".join(map(kernel, [*faults, "fine"]))
    pool = pool_of({"k.py": source, "theformalera.toml": "[verify]\nmemory_gb = 1"}, jobs=1)
    *failures, last = pool.map(support.misbehave, pool.discover().claims)
    for failure, words in zip(failures, faults.values(), strict=True):
        assert failure.reason is Reason.INTERNAL and words in failure.message
    assert last == "fine"


def test_a_hang_is_a_timeout_and_all_that_it_started_ends(pool_of, tmp_path):
    pool = pool_of({"k.py": HEAD + kernel("hangs") + kernel("fine")}, timeout=2)
    hung, fine = pool.map(support.misbehave, pool.discover().claims)
    assert (hung.reason, fine) == (Reason.TIMEOUT, "fine")
    assert not any(map(is_running, (tmp_path / "pids").read_text().split()))


@pytest.mark.parametrize("jobs", [1, 3])
def test_every_job_starts_from_the_same_state(pool_of, monkeypatch, jobs):
    monkeypatch.setattr(pools, "_KEPT_HOSTS", 1)
    pool = pool_of({f"k{n}.py": GOOD + kernel("more") for n in range(4)}, jobs=jobs)
    assert pool.map(support.count_calls, pool.discover().claims) == [1] * 8


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_stopping_a_run_leaves_no_process_and_no_report(tmp_path, number):
    hang = "from os import getpid, getppid\nopen('pids', 'w').write(f'{getpid()} {getppid()}.')\n"
    hang += "import time\ntime.sleep(600)"
    if number == signal.SIGINT:
        daemon = (
            "import subprocess\nd = subprocess.Popen(['sleep', '60'], start_new_session=True)\n"
        )
        hang = daemon + hang.replace("{getpid()}", "{d.pid} {getpid()}")
    write(tmp_path, {"k.py": hang, "pids": ""})
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with spawn("verify", "k.py", "--json", "report.json", preexec_fn=default) as run:
        until(lambda: (tmp_path / "pids").read_text().endswith("."))
        os.kill(run.pid, number)
        _, err = run.communicate(timeout=60)
    pids = (tmp_path / "pids").read_text().rstrip(".").split()
    until(lambda: not any(map(is_running, pids)), seconds=10)
    assert run.returncode == (130 if number == signal.SIGINT else -number)
    assert ("interrupted" in err) == (number == signal.SIGINT)
    assert "Traceback" not in err and not (tmp_path / "report.json").exists()


def test_the_warm_process_has_no_thread_for_a_fork_to_lose(pool_of):
    assert len(os.listdir(f"/proc/{pool_of({'k.py': GOOD}).warm().pid}/task")) == 1
