"""AB-GRU: a bidirectional GRU with two attention stages for each modality, then low-rank fusion."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from moodstream.kernels.lmf import lmf
from moodstream.models.video.spec import AbGruSpec, Modality
from moodstream.models.video.standardise import Standardise

Sequences = Mapping[Modality, Tensor]  # each [steps, features]; an absent key is a missing modality


class DirectionAttention(nn.Module):
    """Attention 1: weight[t] = softmax over t of tanh(W output[t]) . relu(U final) / sqrt(size)"""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.key, self.query = nn.Linear(size, size), nn.Linear(size, size)

    def forward(self, outputs: Tensor, final: Tensor, mask: Tensor) -> Tensor:
        """outputs: [batch, steps, size]. final: [batch, size]. mask: [batch, steps]."""
        query = self.query(final).relu() * final.shape[1] ** -0.5
        scores = (self.key(outputs).tanh() * query[:, None]).sum(2)
        return (scores.masked_fill(~mask, -torch.inf).softmax(1)[..., None] * outputs).sum(1)


class ModalityEncoder(nn.Module):
    def __init__(self, spec: AbGruSpec, modality: Modality, features: int) -> None:
        super().__init__()
        hidden = spec.sizes[modality]
        self.standardise = Standardise(features)
        self.input_dropout = nn.Dropout(spec.input_dropout.get(modality, 0))
        cell = nn.GRU if spec.cell == "gru" else nn.LSTM
        self.rnn = cell(features, hidden, spec.layers, bidirectional=True)
        self.attention = nn.ModuleList(DirectionAttention(hidden) for _ in range(2))
        self.theta = nn.Parameter(torch.zeros(2))
        self.dropout = nn.Dropout(spec.dropout)
        self.size = spec.text_reduction if modality == "text" else hidden
        self.finish: nn.Module = nn.Tanh() if modality == "vision" else nn.Identity()
        if modality == "text":
            self.finish = nn.Sequential(nn.Linear(hidden, self.size), nn.Sigmoid())

    def forward(self, sequences: Sequence[Tensor]) -> Tensor:
        # Packed, so that the backward direction starts at a sequence's own end, not in padding.
        packed = pack_sequence([s.to(self.theta) for s in sequences], enforce_sorted=False)
        packed = packed._replace(data=self.input_dropout(self.standardise(packed.data)))
        outputs, state = self.rnn(packed)
        outputs, lengths = pad_packed_sequence(outputs, batch_first=True)
        finals = (state[0] if isinstance(state, tuple) else state)[-2:]
        mask = (torch.arange(outputs.shape[1]) < lengths[:, None]).to(outputs.device)
        directions = zip(self.attention, outputs.chunk(2, dim=2), finals, strict=True)
        forward, backward = (attend(steps, final, mask) for attend, steps, final in directions)
        theta = self.theta.softmax(0)  # attention 2
        return self.finish(self.dropout(theta[0] * forward + theta[1] * backward))


class LowRankFusion(nn.Module):
    def __init__(self, sizes: Sequence[int], rank: int, out: int) -> None:
        super().__init__()
        self.factors = nn.ParameterList()
        for size in sizes:
            # The constant's row starts at 1, so each modality is heard before the others learn.
            factor = torch.randn(rank, size + 1, out) * 0.5 / size**0.5
            factor[:, 0] = 1
            self.factors.append(nn.Parameter(factor))
        self.rank_weights = nn.Parameter(torch.full((rank,), rank**-0.5))
        self.bias = nn.Parameter(torch.full((out,), -(rank**0.5)))

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        return lmf(features, list(self.factors), self.rank_weights, self.bias)


class TensorFusion(nn.Module):
    """The full outer product that low-rank fusion stands for (Zadeh et al. 2017)."""

    def __init__(self, sizes: Sequence[int], out: int) -> None:
        super().__init__()
        self.project = nn.Linear(torch.Size(size + 1 for size in sizes).numel(), out)

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        product = features[0].new_ones(len(features[0]), 1)
        for feature in features:
            with_one = torch.cat([feature.new_ones(len(feature), 1), feature], dim=1)
            product = (product[:, :, None] * with_one[:, None, :]).flatten(1)
        return self.project(product)


class AbGru(nn.Module):
    def __init__(self, spec: AbGruSpec, features: Mapping[Modality, int]) -> None:
        super().__init__()
        self.branches = {m: ModalityEncoder(spec, m, features[m]) for m in spec.sizes}
        self.encoders = nn.ModuleDict({str(m): branch for m, branch in self.branches.items()})
        sizes = [branch.size for branch in self.branches.values()]
        self.fusion = (
            LowRankFusion(sizes, spec.rank, spec.fused)
            if spec.fusion == "low_rank"
            else TensorFusion(sizes, spec.fused)
        )
        self.head = nn.Sequential(
            nn.Linear(spec.fused, spec.fused), nn.ReLU(), nn.Linear(spec.fused, 1)
        )

    def forward(self, batch: Sequence[Sequences]) -> tuple[Tensor, Tensor]:
        """Each item's sentiment value, and that of its words alone. Both are [batch]."""
        features = []
        for modality, branch in self.branches.items():
            # A missing modality is zero, which leaves just its appended 1 in the product.
            feature = branch.theta.new_zeros(2, len(batch), branch.size)
            if present := [at for at, sequences in enumerate(batch) if modality in sequences]:
                copies = 2 if modality == "text" else 1
                feature[:copies, present] = branch([batch[at][modality] for at in present])
            features.append(feature.flatten(0, 1))
        whole, words = self.head(self.fusion(features)).view(2, -1)
        return whole, words
