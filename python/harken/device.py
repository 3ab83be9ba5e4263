"""The GPUs and CPUs of this machine."""

from dataclasses import dataclass

from harken import _core


@dataclass(frozen=True)
class Device:
    """A processor, as one back end sees it. A GPU may appear under several."""

    id: str
    """What `device=` takes: "cpu", "cuda:0", "vulkan:1"."""
    name: str
    kind: str
    """One of "discrete_gpu", "integrated_gpu", "cpu" and "software"."""
    tier: str
    """The family of kernels that it gets."""
    memory_bytes: int
    problem: str
    """Why it cannot be used; empty when it can."""


def devices() -> list[Device]:
    """Every device, the fastest first and the unusable ones last."""
    return [Device(*fields) for fields in _core.devices()]
