"""The rivals' virtual environments, built once and byte-compiled."""

import compileall
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent
PACKAGES = {
    "rivals": ["asyncssh", "hier_config", "nornir", "nornir_napalm", "scrapli>=2026.10"],
    "salt": ["salt-sproxy==2023.8.0", "salt==3007.*", "napalm", "setuptools<81"],
}


def programs(name):
    """The `bin` folder of an environment."""
    folder = ROOT / f".venv-bench-{name}"
    ready, wanted = folder / "ready", " ".join(PACKAGES[name])
    if not ready.exists() or ready.read_text() != wanted:
        uv = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        (folder / "overrides").write_text("certifi\n")  # Salt pins a release that may be gone
        options = ["--compile-bytecode", "--python", folder, "--overrides", folder / "overrides"]
        subprocess.run([*uv, "pip", "install", *options, *PACKAGES[name]], check=True)
        ready.write_text(wanted)
    return folder / "bin"


def compile_sproxy():
    for folder in (ROOT / "sproxy", ROOT / "roster", ROOT / "runners", BIN.parent / "lib"):
        compileall.compile_dir(folder, quiet=2)
