"""The methods by name."""

from importlib import import_module

from .method import Method

DEFAULT = "default"
VERSION = 1  # must change whenever a method would read its stored arrays differently

# Loaded on first use, since each needs PyTorch or Numba.
METHODS = {
    DEFAULT: "solver.Solver",
    "fm": "paper_methods.Forward",
    "rm": "paper_methods.Reverse",
    "rm_fm": "paper_methods.ReverseThroughForward",
    "variational": "paper_methods.Variational",
    "amf+": "amf.AmfPlus",
    "nearest": "baselines.Nearest",
    "random": "baselines.Random",
}


def method_class(name: str) -> type[Method]:
    module, _, member = METHODS[name].partition(".")
    return getattr(import_module(f".{module}", __package__), member)
