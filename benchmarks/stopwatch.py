"""Times whole processes, and prints a row of a Markdown table for each."""

import os
import shlex
import shutil
import statistics
import subprocess
import sys

# A child's peak memory starts at its parent's, so a bare interpreter does the measuring.
STOPWATCH = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
start = time.perf_counter()
pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


def table(title):
    print(f"\n### {title}\n\n| What | ms | Peak MB | Exit |\n|---|--:|--:|--:|")


class Bench:
    def __init__(self, folder, runs):
        self.folder, self.runs = folder, runs

    def sh(self, script):
        return subprocess.run(
            ["bash", "-ec", script], cwd=self.folder, capture_output=True
        ).returncode

    def must(self, script):
        subprocess.run(
            ["bash", "-ec", script], cwd=self.folder, stdout=subprocess.DEVNULL, check=True
        )

    def use(self, cluster):
        os.environ.update({key: str(value) for key, value in cluster.env.items()})

    def save(self):
        self.sh("git add -A; git commit -q --allow-empty -m state")

    def time(self, label, command, *, fresh=False, before=None, runs=None, needs=None):
        """`fresh`: each run starts from the last commit. One run more than is counted warms up."""
        words = shlex.split(command)
        if not shutil.which(needs or words[0]):
            print(f"| {label} | not on PATH | | |")
            return
        samples = []
        for _ in range(min(runs or self.runs, self.runs) + 1):
            if fresh:
                self.sh("git reset -q --hard; git clean -qfd")
            if before:
                self.sh(before)
            watch = [sys.executable, "-S", "-c", STOPWATCH, *words]
            samples.append(subprocess.check_output(watch, cwd=self.folder, text=True).split())
        if fresh:
            self.sh("git reset -q --hard; git clean -qfd")
        seconds = statistics.median(float(sample[0]) for sample in samples[1:])
        megabytes = max(int(sample[1]) for sample in samples) / (
            2**20 if sys.platform == "darwin" else 2**10
        )
        print(
            f"| {label} | {seconds * 1000:.0f} | {megabytes:.0f} | {samples[-1][2]} |", flush=True
        )
