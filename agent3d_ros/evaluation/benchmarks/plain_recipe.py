"""The peer in `bench`: transformers' mask-generation pipeline, then one SigLIP 2 crop a region.

It runs as a script in an environment with torchvision, and imports nothing of this package.
Arguments: the SAM model, the SigLIP model, the device, then pictures.
"""

import json
import resource
import sys
import time
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, SiglipVisionModel, pipeline


@torch.inference_mode()
def main(sam_model: str, embedding_model: str, device: str, *pictures: str) -> None:
    cut: Any = pipeline("mask-generation", model=sam_model, device=device)
    processor = AutoImageProcessor.from_pretrained(embedding_model)
    embed: Any = SiglipVisionModel.from_pretrained(embedding_model)
    embed.to(device)
    regions = 0
    start = time.perf_counter()
    for path in pictures:
        picture = Image.open(path).convert("RGB")
        for mask in cut(picture, points_per_crop=16)["masks"]:
            if box := Image.fromarray(np.asarray(mask.cpu())).getbbox():
                embed(**processor(images=picture.crop(box), return_tensors="pt").to(device)).pooler_output.cpu()
                regions += 1
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    view_s = (time.perf_counter() - start) / len(pictures)
    print(json.dumps({"view_s": view_s, "regions_a_view": regions / len(pictures), "peak_memory_gb": peak_gb}))


if __name__ == "__main__":
    main(*sys.argv[1:])
