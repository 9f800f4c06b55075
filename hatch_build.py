"""Record the commit in each built package, for the reports that an installed copy writes."""

import runpy
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

REPORT = "mnemeter/evaluation/report"


class RevisionHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self.scratch = TemporaryDirectory()
        provenance = runpy.run_path(str(Path(self.root, "src", REPORT, "provenance.py")))
        if version != "editable" and (commit := provenance["checked_out_revision"]()):
            name = provenance["BUILT_FROM"].name
            file = Path(self.scratch.name, name)
            file.write_text(commit, "ascii")
            folder = REPORT if self.target_name == "wheel" else f"src/{REPORT}"
            build_data["force_include"][str(file)] = f"{folder}/{name}"

    def finalize(self, version, build_data, artifact_path):
        self.scratch.cleanup()
