"""Keeps the processes of a torchrun on the same weights, by giving all the same gradients."""

from collections.abc import Mapping

import torch
from torch import distributed

from sim.runs.processes import process_count


def share_weights(network: torch.nn.Module) -> None:
    """Give every process those of the first."""
    if process_count() > 1:
        for tensor in network.state_dict().values():
            shared = tensor.contiguous()
            distributed.broadcast(shared, 0)
            tensor.copy_(shared)


def average_gradients(optimizer: torch.optim.Optimizer, *_: object) -> None:
    """In one message. A weight that no process has used keeps having no gradient."""
    if process_count() == 1:
        return
    groups = optimizer.param_groups
    weights = [weight for group in groups for weight in group["params"] if weight.requires_grad]
    parts = [torch.zeros_like(each) if each.grad is None else each.grad for each in weights]
    used = weights[0].new_tensor([each.grad is not None for each in weights])
    message = torch.cat([*(part.reshape(-1) for part in parts), used])
    distributed.all_reduce(message)
    *means, used = (message / process_count()).split([*map(torch.numel, parts), len(parts)])
    for weight, part, mean, share in zip(weights, parts, means, used.tolist(), strict=True):
        if share:
            weight.grad = part.copy_(mean.view(part.shape))


def average_losses(losses: Mapping[str, float]) -> Mapping[str, float]:
    if process_count() == 1:
        return losses
    totals = torch.tensor(list(losses.values()))
    distributed.all_reduce(totals)
    return dict(zip(losses, (totals / process_count()).tolist(), strict=True))
