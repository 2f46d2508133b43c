"""Puts the template into the wheel, with the repository and commit that it came from."""

import json
import re
import subprocess
import tempfile
import tomllib
from pathlib import Path


def describe(root):
    """The fields of crdscaffold.origin.Origin. An sdist has no .git, but carries the answer."""
    if (root / "origin.json").exists():
        return json.loads((root / "origin.json").read_bytes())

    def git(*args):
        if not (root / ".git").exists():
            return ""
        done = subprocess.run(["git", *args], cwd=root, capture_output=True, text=True, check=False)
        return "" if done.returncode else done.stdout.strip()

    pushed = git("branch", "--remotes", "--contains", "HEAD", "--list", "origin/*")
    url = (pushed and git("remote", "get-url", "origin")) or str(root)
    url = re.sub(r"^(https?://)[^/]*@", r"\1", url)
    # Copier takes a bare repository's path for a folder of templates.
    if (root / url / "HEAD").is_file():
        url = (root / url).resolve().as_uri()
    return {
        "version": tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"][
            "version"
        ],
        "url": f"git+{url}" if "://" in url and not url.endswith(".git") else url,
        "commit": git("rev-parse", "HEAD"),
        "name": git("describe", "--tags", "--always"),
    }


def get_build_hook():
    from hatchling.builders.hooks.plugin.interface import BuildHookInterface

    class Bundle(BuildHookInterface):
        def initialize(self, version, build_data):
            if version == "editable":
                return
            root = Path(self.root)
            self.scratch = tempfile.TemporaryDirectory()
            record = Path(self.scratch.name, "origin.json")
            record.write_text(json.dumps(describe(root)))
            # Forced, so that no .gitignore pattern can drop a template file.
            inside = "crdscaffold/_bundle/" if self.target_name == "wheel" else ""
            for path in (record, root / "copier.yml", root / "template"):
                build_data["force_include"][str(path)] = inside + path.name

    return Bundle
