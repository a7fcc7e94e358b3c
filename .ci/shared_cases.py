"""Fails on any invalid text accepted, any invalid output or dead end, or a fall in coverage, on the shared cases."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

# The schemas that pass today. Raise a figure when coverage grows.
REPLAYS = [
    (["field.jsonl"], 75),
    (["stress.jsonl.xz"], 24),
    (["test-suite.jsonl", "--any-order"], 733),
    (["maskbench.jsonl.xz"], 8823),
]
WALKS = [["maskbench.jsonl.xz", "--every", "20"], ["test-suite.jsonl", "--budget", "--steps", "64"]]


def judge(shared: Path, script: str, cases: str, *options: str) -> dict[str, float]:
    """Runs one of the judge's scripts, which exits with an error on any fault of ours."""
    print(script, cases, *options, flush=True)
    with tempfile.NamedTemporaryFile("r") as summary:
        command = [sys.executable, script, shared / "cases" / cases, "--engines", "logitgate", "--json", summary.name]
        subprocess.run([*command, *options], cwd=shared / "judge", check=True)
        figures: dict[str, float] = json.load(summary)["logitgate"]
        return figures


def main() -> None:
    shared = Path(sys.argv[1]).resolve()
    for arguments, least in REPLAYS:
        if (passed := judge(shared, "replay.py", *arguments)["pass"]) < least:
            sys.exit(f"coverage fell on {arguments[0]}: {passed} schemas pass, where {least} did")
    for arguments in WALKS:
        judge(shared, "walk.py", *arguments)


if __name__ == "__main__":
    main()
