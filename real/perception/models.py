"""Grounding DINO, SAM 2 and Depth Anything, through transformers, on numpy pictures."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from assets.errors import InputError
from assets.extras import import_extra
from learning.torch_device import low_precision, start_torch


class GroundingDino:
    """Finds the best box for each prompt."""

    def __init__(self, name: str, threshold: float) -> None:
        classes = "GroundingDinoProcessor", "GroundingDinoForObjectDetection"
        self._processor, self._model = _load(name, *classes)
        self._threshold = threshold

    @torch.inference_mode()
    def __call__(self, colour: np.ndarray, prompt: str) -> np.ndarray | None:
        """Left, top, right and bottom [px], or None if no box reaches the threshold."""
        text = prompt.lower().strip(". ") + "."  # The form that it was trained on.
        inputs = self._processor(images=colour, text=text, return_tensors="pt")
        (found,) = self._processor.post_process_grounded_object_detection(
            self._model(**inputs.to(self._model.device)),
            inputs["input_ids"],
            threshold=self._threshold,
            target_sizes=[colour.shape[:2]],
        )
        if not len(found["scores"]):
            return None
        return found["boxes"][found["scores"].argmax()].cpu().numpy()


class Sam:
    """Masks of the picture that it was last shown. Showing is slow, and each mask is quick."""

    def __init__(self, name: str) -> None:
        self._processor, self._model = _load(name, "Sam2Processor", "Sam2Model")
        self._embeddings: list[torch.Tensor] = []
        self._shape = (0, 0)

    @torch.inference_mode()
    def show(self, colour: np.ndarray) -> None:
        pixels = self._processor(images=colour, return_tensors="pt")["pixel_values"]
        with low_precision(self._model.device):
            embeddings = self._model.get_image_embeddings(pixels.to(self._model.device))
        self._embeddings, self._shape = [each.float() for each in embeddings], colour.shape[:2]

    def in_box(self, box: np.ndarray) -> np.ndarray:
        """The mask (H, W) of the thing that fills a box."""
        return self._masks(False, input_boxes=[[box.tolist()]])[0]

    def at_point(self, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """Three masks (3, H, W), best first, with a pixel (2,) and without others (k, 2)."""
        points, labels = [inside.tolist(), *outside.tolist()], [1] + [0] * len(outside)
        return self._masks(True, input_points=[[points]], input_labels=[[labels]])

    @torch.inference_mode()
    def _masks(self, several: bool, **prompt: list) -> np.ndarray:
        inputs = self._processor(original_sizes=[self._shape], return_tensors="pt", **prompt)
        outputs = self._model(
            **{name: inputs[name].to(self._model.device) for name in prompt},
            image_embeddings=self._embeddings,
            multimask_output=several,
        )
        masks = self._processor.post_process_masks(outputs.pred_masks, [self._shape])[0][0]
        return masks[outputs.iou_scores[0, 0].argsort(descending=True)].cpu().numpy()


class DepthAnything:
    """Guesses inverse depth from colour, up to a scale and an offset."""

    def __init__(self, name: str) -> None:
        classes = "DPTImageProcessor", "DepthAnythingForDepthEstimation"
        self._processor, self._model = _load(name, *classes)
        if self._model.config.depth_estimation_type != "relative":
            raise InputError(f"{name} is a metric model. Choose a relative one as depth_model.")

    @torch.inference_mode()
    def __call__(self, colour: np.ndarray) -> np.ndarray:
        inputs = self._processor(images=colour, return_tensors="pt").to(self._model.device)
        (guess,) = self._processor.post_process_depth_estimation(
            self._model(**inputs), target_sizes=[colour.shape[:2]]
        )
        return guess["predicted_depth"].cpu().numpy()


def _load(name: str, processor: str, model: str) -> tuple[Any, Any]:
    transformers = import_extra("transformers", "perception")
    source = str(Path(name).expanduser())
    try:
        network, report = getattr(transformers, model).from_pretrained(
            source, use_safetensors=True, output_loading_info=True
        )
        preparation = getattr(transformers, processor).from_pretrained(source)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot load the model {name!r}: {str(error).splitlines()[0]} Check the name and the "
            "connection, or give the path of a folder with its safetensors weights."
        ) from error
    if report["missing_keys"]:  # transformers would leave these random.
        raise InputError(f"{name} does not have the weights of a {model}. Choose one that does.")
    return preparation, network.to(start_torch()).eval()
