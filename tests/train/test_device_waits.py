"""How often a training step would make the host wait for a GPU, and how many operations it would launch.

PyTorch's meta device stands in for the GPU. Its tensors have shapes and no values, so any operation whose shape depends
on a value fails, and every read and every blocking copy can be counted. scripts/check_gpu.py counts on a real GPU.
"""

import traceback
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from foguavnet import checkpoint
from foguavnet.data.batches import collate
from foguavnet.data.generated import synthetic
from foguavnet.data.sampling import Domain
from foguavnet.data.window import Window
from foguavnet.models.self_training import BURN_IN_STEPS
from foguavnet.nn.local_filter import local_filter
from foguavnet.settings.recipes import train_settings
from foguavnet.settings.shipped import read_model
from foguavnet.train.learner import Learner
from foguavnet.train.muon import Muon
from foguavnet.train.run import make_objective

aten = torch.ops.aten


def caller():
    frame = [frame for frame in traceback.extract_stack() if "/torch/" not in frame.filename][-3]
    return f"{frame.filename}:{frame.lineno}"


class Device(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.waits = []
        self.launches = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        on_device = [value.is_meta for value in tree_leaves(args) if torch.is_tensor(value) and value.ndim]
        self.launches += any(on_device) and not operation.is_view
        if operation is aten._local_scalar_dense.default and args[0].is_meta:
            self.waits.append(caller())
            return True
        if operation is aten._to_copy.default and kwargs.get("device", args[0].device) != args[0].device:
            if args[0].is_meta:
                self.waits.append(caller())
                return torch.rand(args[0].shape)
            if not kwargs.get("non_blocking"):
                self.waits.append(caller())
        elif len(set(on_device)) > 1:  # A host index is copied to the device, and that blocks.
            self.waits.append(caller())
        return operation(*args, **kwargs)


class Literals(TorchFunctionMode):
    """Making a device tensor from Python numbers is a blocking copy too."""

    def __init__(self, device):
        super().__init__()
        self.device = device

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if function in (torch.tensor, torch.Tensor.new_tensor) and result.is_meta:
            self.device.waits.append(caller())
        return result


def batch_of(domains):
    windows = []
    for sample, domain in zip(synthetic.read_synthetic("train").samples, domains, strict=False):
        count = 0 if domain == Domain.UNLABELLED else 5
        image = sample.image()[:64, :96]
        maps = {"depth": image[..., 0].astype("float32")}
        boxes = sample.boxes[:count] / 8
        windows.append(Window(image, boxes, sample.labels[:count], boxes[:0], maps, domain, clear=image))
    return collate(windows).tensors


@pytest.mark.parametrize(
    ("model", "given", "waits"),
    [
        ("fog-uavnet-edge", {}, 1),
        ("fog-uavnet-edge", {"target": True}, 2),  # NMS on the mean teacher's boxes runs on the host.
        ("fog-uavnet-n", {}, 1),
        ("decodet-r18", {}, 1),
        ("scope-da-rtdetr-r18", {"target": True}, 2),  # The Hungarian matching runs on the host.
    ],
)
def test_a_step_waits_for_the_device_at_most_twice(model, given, waits, monkeypatch):
    """Every step waits once, to learn whether its gradient is finite."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # The meta device has none.
    settings = train_settings(given)
    objective = make_objective(checkpoint.build(read_model(f"{model}.yaml"), synthetic.NAMES), settings)
    ranks = SimpleNamespace(device=torch.device("meta"), count=1, wrap=lambda model: model)
    learner = Learner(objective, settings, torch.float32, ranks)
    batch = batch_of([Domain.SOURCE, Domain.UNLABELLED if given else Domain.SOURCE])
    with Device() as device, Literals(device):
        learner.step([batch], lr=0.001, number=BURN_IN_STEPS)
    assert len(device.waits) == waits, sorted(set(device.waits))


def test_a_depth_kernel_launches_fewer_operations_than_it_has_taps():
    inputs = [torch.empty(shape, device="meta", requires_grad=True) for shape in [(2, 32, 9, 11), (2, 4, 49, 9, 11)]]
    with Device() as device:
        torch.autograd.grad(local_filter(*inputs).sum(), inputs)
    assert device.launches < 49


def test_muon_launches_no_more_for_more_kernels_of_one_shape():
    def launches(count):
        kernels = [torch.empty(16, 16, 3, 3, device="meta") for _ in range(count)]
        for kernel in kernels:
            kernel.grad = torch.empty_like(kernel)
        muon = Muon([{"params": kernels, "weight_decay": 0.1}], lr=0.1, momentum=0.9)
        muon.step()
        with Device() as device:
            muon.step()
        return device.launches

    assert launches(20) == launches(2)
