"""Print each requirement of pyproject.toml, with those of the extras, pinned to its lower bound."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirements in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in requirements:
        ((name, version),) = re.findall(r"^([\w.-]+)>=([\d.]+)", requirement)
        print(f"{name}=={version}")
