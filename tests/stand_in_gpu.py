"""A second device with a GPU's rules: its tensors mix with no others, and NumPy cannot read them."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = torch.device("meta")
_MAY_MIX = (torch.ops.aten.copy_.default, torch.ops.aten.index.Tensor)


class Away(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        made = torch.Tensor._make_wrapper_subclass(cls, held.shape, device=DEVICE, **layout)
        made.held = held
        return made

    @classmethod
    def __torch_dispatch__(cls, *_):
        raise RuntimeError("A tensor was left on the GPU.")


class StandIn(TorchDispatchMode):
    operations = 0

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        keywords = keywords or {}
        tensors = [each for each in tree_leaves((arguments, keywords)) if isinstance(each, torch.Tensor)]
        away = {id(each.held): each for each in tensors if isinstance(each, Away)}
        if away and operation not in _MAY_MIX:
            assert not any(each.ndim and not isinstance(each, Away) for each in tensors), operation

        goes_away = keywords["device"] == DEVICE if keywords.get("device") else bool(away)
        if keywords.get("device"):
            keywords = {**keywords, "device": torch.device("cpu")}
        arguments, keywords = tree_map_only(Away, lambda each: each.held, (arguments, keywords))
        result = operation(*arguments, **keywords)
        if not goes_away:
            return result
        self.operations += 1
        return tree_map_only(
            torch.Tensor, lambda each: away[id(each)] if id(each) in away else Away(each), result
        )
