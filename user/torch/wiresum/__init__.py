"""Exact all-reduce, summed in the network. For PyTorch, import wiresum.torch."""

from wiresum._library import Error

__all__ = ["Error"]
