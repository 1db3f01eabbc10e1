"""Average the weights of checkpoints from one line of training: python scripts/average.py FIRST LAST --output mean.pt

The mean often scores better than any of them (Wortsman et al., 2022). It is stored in FP16, as the shipped weights are.
Give the latest checkpoint last: its classes, and its record of the images that were learnt, are kept.
"""

import argparse
from pathlib import Path

import torch

from foguavnet import checkpoint

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkpoints", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, required=True)
    given = parser.parse_args()
    if given.output.exists():
        parser.error(f"{given.output} exists already")
    models = [checkpoint.load(path)["model"] for path in given.checkpoints]
    states = [model.state_dict() for model in models]
    for name, tensor in states[-1].items():
        if tensor.is_floating_point():
            tensor.copy_(torch.stack([state[name] for state in states]).mean(dim=0))
    checkpoint.save(given.output, models[-1], half=True)
