"""The fixed 3×3 edge filters of SEFFM and SCOPE."""

import torch

SOBEL_Y = torch.tensor([[1.0, 2, 1], [0, 0, 0], [-1, -2, -1]])
SOBEL_X = SOBEL_Y.T
LAPLACIAN = torch.tensor([[0.0, 1, 0], [1, -4, 1], [0, 1, 0]])
