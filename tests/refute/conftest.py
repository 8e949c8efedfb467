import subprocess
import sys

import pytest

# Importing torch takes most of a script's time, so each is run in a fork of one process.
RUNNER = """
import os, runpy, sys, torch
torch.set_num_threads(1)
import theformalera.refute.reproduce.main, theformalera.refute.reproduce.functions.main
for line in sys.stdin:
    if not os.fork():
        sys.argv, sys.stdout = line.split("|")[:-1], sys.stderr
        try:
            runpy.run_path(sys.argv[0], run_name="__main__")
        except SystemExit as end:
            os._exit(end.code)
        finally:
            os._exit(99)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.fixture(scope="session")
def status():
    """Runs a reproducer, and gives its exit status."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", RUNNER], **pipes) as runner:

        def run(*arguments):
            print(*arguments, "", sep="|", file=runner.stdin, flush=True)
            return int(runner.stdout.readline())

        yield run
