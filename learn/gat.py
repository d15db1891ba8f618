"""The network of the sampling paper's Figure 3."""

import torch
from torch import Tensor, nn
from torch.nn.functional import elu

from .attention import GATConv, attend, edges_to

EDGE_CHANNELS = 2


class GAT(nn.Module):
    """Three attention layers and a linear skip, then a linear embedding and a two-class head.

    x: [nodes, in_channels]; edge_index: [2, edges], in order of receiver; edge_attr: [edges, 2];
    roots: [sub-graphs], rising. Every node has a loop.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, in_channels: int, hidden_channels: int, heads: int) -> None:
        super().__init__()
        # Buffers, so that the input scaling is saved with the weights.
        self.register_buffer("centre", torch.zeros(in_channels))
        self.register_buffer("scale", torch.ones(in_channels))
        shared = {"heads": heads, "edge_dim": EDGE_CHANNELS, "add_self_loops": False}
        self.first = GATConv(in_channels, hidden_channels, **shared)
        self.second = GATConv(heads * hidden_channels, hidden_channels, **shared)
        self.third = GATConv(heads * hidden_channels, hidden_channels, concat=False, **shared)
        self.skip = nn.Linear(in_channels, hidden_channels)
        self.embedding = nn.Linear(hidden_channels, hidden_channels)
        self.head = nn.Linear(hidden_channels, 2)

    def embed(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor, roots: Tensor) -> Tensor:
        """[sub-graphs, hidden_channels]"""
        device = self.centre.device
        x, edge_index, edge_attr, roots = (each.to(device) for each in (x, edge_index, edge_attr, roots))
        x = (x - self.centre) / self.scale
        # Only the roots need the third layer, and only their neighbours the second.
        last_edges, last_attr = edges_to(roots, edge_index, edge_attr)
        near, renumbered = last_edges.unique(return_inverse=True)
        hidden = elu(attend(self.first, x, edge_index, edge_attr, torch.arange(len(x), device=device)))
        hidden = elu(attend(self.second, hidden, *edges_to(near, edge_index, edge_attr), near))
        hidden = attend(self.third, hidden, renumbered, last_attr, torch.searchsorted(near, roots))
        return self.embedding(hidden + self.skip(x[roots]))

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor, roots: Tensor) -> Tensor:
        """Logits [sub-graphs, 2] for fast and slow."""
        return self.head(self.embed(x, edge_index, edge_attr, roots))
