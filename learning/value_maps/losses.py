"""RoboHanger's equations 1 to 6, and three additions that each vanish at a weight of 0."""

from torch import Tensor
from torch.nn import functional
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from learning.value_maps.config import LossWeights
from learning.value_maps.network import MapPair
from learning.value_maps.samples import Batch


def pair_losses(pair: MapPair, batch: Batch, weights: LossWeights) -> tuple[Tensor, Tensor]:
    """The losses of a primitive's first and second map."""
    first_places, second_places = batch.places.unbind(dim=1)
    first, second = pair.first(batch.crops), pair.second(batch.crops, first_places)
    outcome = batch.inserted * (1 - weights.foresight + weights.foresight * batch.hung)
    could_succeed = (pair.in_box(second, 1).detach().amax(dim=1) > 0).float()
    first_label = could_succeed.lerp(outcome, weights.hindsight)

    def loss(logits: Tensor, point: int, places: Tensor, label: Tensor) -> Tensor:
        untried = functional.softplus(pair.in_box(logits, point)).mean()
        return cross_entropy(_at(logits, places), label) + weights.pessimism * untried

    return loss(first, 0, first_places, first_label), loss(second, 1, second_places, outcome)


def _at(logits: Tensor, places: Tensor) -> Tensor:
    """Each map (n, SIZE, SIZE) at its place (n, 2), between the pixels."""
    size = logits.shape[-1]
    centres = logits.new_tensor(range(size)) + 0.5
    # Not grid_sample, whose gradient on CUDA is summed in a random order.
    shares = (1 - ((places[..., None] + 1) * size / 2 - centres).abs()).clamp(min=0)
    return (logits * shares[:, 1, :, None] * shares[:, 0, None, :]).sum(dim=(1, 2))
