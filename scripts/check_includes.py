"""Checks that includes point one way, as docs/architecture.md draws them."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
DRIVER_HEADER = re.compile(r"vulkan/|CL/|OpenCL/|cuda")
SEARCHED = ["include", "kernels/include", "src", "kernels", "."]
BACK_ENDS = ["reference", "cpu", "vulkan", "cuda", "opencl"]

BASE = ["base", "kernels/include/harken/error.h"]
KERNELS = [*BASE, "kernels/include"]
CORE = [*KERNELS, "kernels/gpu", "kernels/core"]
PUBLIC = [*KERNELS, "include"]
FILES = [*PUBLIC, "src/checkpoint", "src/hub"]
# All that the pipeline may know of models.
SEAMS = ["recogniser", "heard", "work", "queue_share", "voices"]
RECOGNISER = [f"src/runtime/{name}.h" for name in SEAMS]
# Each folder may include itself and what is listed for it. The first that matches applies, and a
# folder of src/ that is not listed is an error.
ALLOWED = {
    "base": BASE,
    "kernels/include": [],
    "kernels/gpu": CORE,
    "kernels/core": [*KERNELS, "kernels/gpu/launch.h"],
    **{f"kernels/{name}": CORE for name in BACK_ENDS},
    "kernels/ops": [*CORE, "kernels/reference/reference.h", "kernels/tests"],
    "kernels": BASE,
    "include": ["kernels/include"],
    "src/options": PUBLIC,
    "src/audio": PUBLIC,
    "src/checkpoint": PUBLIC,
    "src/hub": FILES,
    "src/runtime": FILES,
    **{
        f"src/models/{model.name}": [*FILES, "src/runtime", "src/audio"]
        for model in (ROOT / "src/models").iterdir()
    },
    "src/pipeline": [*PUBLIC, *RECOGNISER, "src/audio", "src/options"],
    "src/output": PUBLIC,
    "src/engine": [*PUBLIC, "src"],
    "src/archive": PUBLIC,
    "src/c_api": PUBLIC,
    "apps": PUBLIC,
    "python": PUBLIC,
}


def resolve(source: Path, name: str) -> Path | None:
    folders = [source.parent, *(ROOT / folder for folder in SEARCHED)]
    return next(((f / name).resolve() for f in folders if (f / name).is_file()), None)


def violations(source: Path) -> Iterator[str]:
    layer = next((folder for folder in ALLOWED if source.is_relative_to(ROOT / folder)), None)
    if layer is None:
        yield "its folder has no rule in scripts/check_includes.py"
        return
    allowed = [ROOT / folder for folder in [layer, *ALLOWED[layer]]]
    sees_drivers = layer in ["kernels", *(f"kernels/{name}" for name in BACK_ENDS)]
    for name in INCLUDE.findall(source.read_text(encoding="utf-8")):
        target = resolve(source, name)
        if target and not any(map(target.is_relative_to, allowed)):
            yield f"{layer} may not include {target.relative_to(ROOT)}"
        elif not target and DRIVER_HEADER.match(name) and not sees_drivers:
            yield f"only a back end may include {name}"


def main() -> int:
    found = [
        f"{source.relative_to(ROOT)}: {violation}"
        for top in ("base", "kernels", "include", "src", "apps", "python")
        for source in sorted((ROOT / top).rglob("*"))
        if source.suffix in (".h", ".cpp", ".cu", ".cuh")
        for violation in violations(source)
    ]
    for line in found:
        print(line)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
