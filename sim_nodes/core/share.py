"""Where config/ and launch/ are: in the checkout, or under `share/` once installed."""

from pathlib import Path

from sim_nodes.core.errors import SimNodesError


def config_folder() -> Path:
    package = Path(__file__).resolve().parents[1]
    for folder in (package.parent, *(parent / "share" / "sim_nodes" for parent in package.parents)):
        if (folder / "package.xml").is_file() and (folder / "config").is_dir():
            return folder / "config"
    raise SimNodesError("the package's config folder is missing: install sim_nodes again")
