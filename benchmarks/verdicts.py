"""Scores `compat`, and crdify if it is on PATH, against the API server. Takes seeds."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import servers
from kit import crd
from test_judged_changes import score


def crdify_blocks(change, folder):
    paths = [folder / "old.json", folder / "new.json"]
    for path, schema in zip(paths, change, strict=True):
        path.write_text(json.dumps(crd("example.com", fields={"x": schema})))
    command = ["crdify", *(f"file://{path}" for path in paths)]
    return subprocess.run(command, capture_output=True).returncode != 0


def main():
    rows = []
    with tempfile.TemporaryDirectory() as name, servers.api_server(Path(name)) as cluster:
        for seed in sys.argv[1:]:
            made, breaks, blocked, shown = score(
                cluster.api, f"s{seed}.example.com", int(seed), 300
            )
            for key, change in made.items():
                theirs = shutil.which("crdify") and crdify_blocks(change, Path(name))
                rows.append((key in breaks, key in blocked, theirs, key in shown))
    broken = sum(row[0] for row in rows)
    examples = sum(row[3] for row in rows)
    print(f"{broken} breaks, {examples} with an example; {len(rows) - broken} harmless")
    for column, tool in enumerate(["crdscaffold", "crdify"][: 1 + bool(shutil.which("crdify"))], 1):
        passed = sum(row[0] and not row[column] for row in rows)
        alarms = sum(row[column] and not row[0] for row in rows)
        print(f"{tool}: {passed} breaks passed, {alarms} harmless changes blocked")


if __name__ == "__main__":
    main()
