"""The chart's README, through helm-docs."""

import re

from crdscaffold import plan, tools
from crdscaffold.console import show
from crdscaffold.project import Project
from crdscaffold.tree import Tree

FILE = "README.md"

_HEADER = f"<!-- {plan.MARK} from README.md.gotmpl and values.yaml. Edit those. -->\n\n"


def wanted(project: Project, tree: Tree) -> bytes:
    # helm-docs would only warn of a broken file, and not say which.
    tree.mapping(project.chart / "values.yaml", last_key_wins=True)
    with tree.staged(project.chart) as chart:
        result = tools.attempt(
            "helm-docs",
            "--dry-run",
            "--chart-search-root=.",
            "--chart-to-generate=.",
            "--log-level=warning",
            "--sort-values-order=file",
            # The footer has helm-docs' version in it, which differs between machines.
            "--skip-version-footer",
            cwd=chart,
        )
    # helm-docs exits with 0 after most faults. It also reads subcharts, which are not our concern.
    faults = re.search(r"level=(warning|error)(?!.* charts/)", result.err)
    if result.code or faults or not result.out.strip():
        raise tools.failure(
            f"generate {show(project.chart / FILE)}",
            result,
            "Correct README.md.gotmpl, or the file that helm-docs names.",
        )
    text = _HEADER + result.text.replace("\r", "").strip() + "\n"
    return text.encode()
