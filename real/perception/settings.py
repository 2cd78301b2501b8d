"""The table `[perception]` of a cell file."""

from pydantic import Field

from real.settings import Metres, Section

_WORDS = r"\w"


class PerceptionSection(Section):
    """Models are names on the Hugging Face Hub, or folders."""

    box_model: str = "IDEA-Research/grounding-dino-tiny"
    """Grounding DINO, which finds a box for a prompt."""
    mask_model: str = "facebook/sam2.1-hiera-tiny"
    """SAM 2, which turns a box or points into a mask."""
    depth_model: str | None = None
    """A relative Depth Anything model, which shapes what the depth camera missed. Without one,
    holes are filled from their rims."""
    garment_prompt: str = Field("clothes. garment.", pattern=_WORDS)
    hanger_prompt: str = Field("hanger.", pattern=_WORDS)
    box_threshold: float = Field(0.2, gt=0.0, lt=1.0)
    """The lowest score of a box."""
    depth_smoothing: Metres = Field(0.003, ge=0.0, le=0.02)
    """Standard deviation on the table of the blur against depth noise. 0 keeps the readings."""
    emulated_labels: bool = True
    """Whether an emulated camera's true labels stand in for Grounded SAM."""
