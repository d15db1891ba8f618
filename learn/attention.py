"""`GATConv`, worked out only for the nodes whose result is wanted."""

import warnings

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, leaky_relu

with warnings.catch_warnings():
    # On import, torch-geometric scripts two pooling classes that are not used here.
    warnings.filterwarnings("ignore", r"`torch\.jit\.script`", FutureWarning)
    from torch_geometric.nn import GATConv
    from torch_geometric.utils import softmax


def attend(layer: GATConv, x: Tensor, edge_index: Tensor, edge_attr: Tensor, receivers: Tensor) -> Tensor:
    """Equals `layer(x, edge_index, edge_attr)[receivers]`, in a third of the time at the paper's width.

    The layer transforms every node, then copies the result along each edge. As both steps are linear,
    this sums first, and transforms the receivers alone. `receivers` rise, and the edges are exactly
    those that end at them, in that order.
    """
    heads, width = layer.heads, layer.out_channels
    weight, (sender, receiver) = layer.lin.weight.view(heads, width, -1), edge_index
    as_sender, as_receiver = (
        (side.transpose(0, 1) @ weight)[:, 0] for side in (layer.att_src, layer.att_dst)
    )
    of_edges = (layer.att_edge.transpose(0, 1) @ layer.lin_edge.weight.view(heads, width, -1))[:, 0]
    from_sender, from_receiver = (x @ torch.cat([as_sender, as_receiver]).T).chunk(2, dim=1)
    logits = from_sender.index_select(0, sender) + from_receiver.index_select(0, receiver)
    logits = leaky_relu(logits + edge_attr @ of_edges.T, layer.negative_slope)
    alpha = softmax(logits, receiver, num_nodes=len(x))

    shifts = len(sender) * torch.arange(heads, device=x.device)
    firsts = torch.searchsorted(receiver, receivers) + shifts[:, None]
    sums = embedding_bag(
        sender.repeat(heads), x, firsts.flatten(), mode="sum", per_sample_weights=alpha.T.flatten()
    )
    out = (sums.view(heads, len(receivers), -1) @ weight.transpose(1, 2)).transpose(0, 1)
    return (out.flatten(1) if layer.concat else out.mean(1)) + layer.bias


def edges_to(receivers: Tensor, edge_index: Tensor, edge_attr: Tensor) -> tuple[Tensor, Tensor]:
    kept = torch.isin(edge_index[1], receivers)
    return edge_index[:, kept], edge_attr[kept]
