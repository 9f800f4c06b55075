import subprocess
import sys

from mnemeter import Memory
from mnemeter.server.app import create_app
from mnemeter.server.running import serving

# Not positive_data_acceptance: the library has rules, such as "no empty text", that the schemas leave out.
CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
)


def test_generated_requests_find_no_failure_or_departure(tmp_path):
    with Memory(":memory:", embedder="hashing") as memory, serving(create_app(memory, model=str)) as url:
        memory.remember("Something to list and recall")
        command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
        options = ["--checks", ",".join(CHECKS), "--seed", "1", "--max-examples", "2"]
        options += ["--phases", "coverage,fuzzing"]
        only_ours = ["--include-path-regex", "^/(v1/[a-z_]+|v1/threads/.*|api/.*|metrics|healthz|readyz)$"]
        run = subprocess.run(
            [*command, f"{url}/openapi.json", *options, *only_ours, "--suppress-health-check", "all"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "passed" in run.stdout
