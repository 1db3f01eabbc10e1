import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from foguavnet import FogUAVNet, UserError, checkpoint
from foguavnet.data.dataset import open_dataset
from foguavnet.data.sampling import Domain
from foguavnet.models import loading
from foguavnet.settings.recipes import train_settings
from foguavnet.settings.shipped import RECIPES, shipped
from foguavnet.train.loader import Loader
from foguavnet.train.muon import orthogonalise
from foguavnet.train.optim import build_optimizers, learning_rate
from foguavnet.train.run import make_objective
from tests.conftest import write_yolo_dataset

TINY = {"model": "fog-uavnet-edge.yaml", "imgsz": 320, "crop": 64, "crops": 1, "batch": 4, "epochs": 1, "plots": False}


def words(settings):
    return [f"{key}={value}" for key, value in settings.items()]


def weights(path):
    return checkpoint.load(Path(path))["model"].state_dict()


def test_fine_tuning_the_starter_learns_other_classes(trained):
    metrics = FogUAVNet(trained).val(data="synthetic", split="test", fog="visdrone-fog", plots=False)
    assert list(metrics["classes"]) == ["car", "truck", "person"]
    assert metrics["mAP50"] > 0.5


def test_a_run_leaves_curves_batches_and_its_arguments(dataset):
    folder = (
        FogUAVNet().train(data=dataset, **TINY | {"plots": True, "crop": 0, "mosaic": 1, "close_mosaic": 0}).save_dir
    )
    assert {"args.yaml", "results.csv", "results.png", "train_batch0.jpg"} <= {path.name for path in folder.iterdir()}
    again = FogUAVNet().train(cfg=folder / "args.yaml", plots=False)
    assert again.save_dir.name == "train2"
    assert FogUAVNet(again.best).val(plots=False)["data"] == str(dataset)
    torch.testing.assert_close(weights(again.best), weights(folder / "weights" / "best.pt"))


@pytest.mark.parametrize("model", ["fog-uavnet-n.yaml", "yolo26n.yaml"])
def test_a_batch_of_one_and_empty_images_train(tmp_path, model):
    root = write_yolo_dataset(tmp_path / "data", train=3, val=1)
    for label in sorted((root / "labels" / "train").iterdir())[1:]:
        label.write_text("")
    best = FogUAVNet().train(data=root, **TINY | {"model": model, "batch": 1, "crop": 0, "imgsz": 96}).best
    assert all(value.isfinite().all() for value in weights(best).values())


@pytest.mark.parametrize("recipe", shipped(RECIPES))
def test_shipped_recipes_are_valid(recipe):
    assert loading.load(train_settings({"cfg": recipe}).model).stride.max() >= 16


def test_the_recipes_optimiser_and_rate_are_used_unless_overridden():
    args = train_settings({"cfg": "visdrone-fog", "epochs": "3"})
    (optimizer,) = build_optimizers(make_objective(loading.load("fog-uavnet-edge.yaml"), args), args)
    group = optimizer.param_groups[0]
    assert (type(optimizer), group["momentum"], group["weight_decay"], args.epochs) == (torch.optim.SGD, 0.9, 5e-4, 3)
    assert [learning_rate(args, *at) for at in [(0, 1.5), (0, 3), (1, 200)]] == pytest.approx([0.005, 0.01, 0.0001])


def test_hazydets_rate_falls_in_steps_and_a_backbone_takes_its_share():
    args = train_settings({"cfg": "hazydet", "backbone_lr": 0.1})
    rates = [learning_rate(args, epochs / 12, epochs) for epochs in (8, 8.01, 11.01)]
    assert rates == pytest.approx([0.0025, 0.00025, 0.000025])
    model = loading.load("fog-uavnet-edge.yaml")
    (optimizer,) = build_optimizers(make_objective(model, args), args)
    slow = {parameter for group in optimizer.param_groups if group["lr_scale"] == 0.1 for parameter in group["params"]}
    assert slow == set(model.model[:12].parameters())


def test_muon_leaves_a_yolo_models_linear_layers_alone():
    """A stored run resumes only if its parameters fall into the same groups."""
    config, args = loading.load("yolov8n.yaml").yaml, train_settings({"lr0": 0.004})
    config["backbone"][8][2] = "C3TR"
    _, muon = build_optimizers(make_objective(checkpoint.build(config), args), args)
    assert {kernel.ndim for group in muon.param_groups for kernel in group["params"]} == {4}


def test_muons_update_is_near_the_polar_factor():
    matrix = torch.randn(16, 40, generator=torch.Generator().manual_seed(0))
    u, _, v = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrix[None])[0] - u @ v, 2) < 0.35


def test_frozen_layers_keep_weights_and_statistics(dataset):
    before = loading.load(None).state_dict()
    after = weights(FogUAVNet().train(data=dataset, **TINY | {"model": None, "freeze": 3}).best)
    changed = {
        int(key.split(".")[1])
        for key in before
        if before[key].shape == after[key].shape and not torch.allclose(before[key], after[key], rtol=1e-6)
    }
    assert min(changed) == 3


KILLED_IN_SAVE = """
import os, signal, sys, torch
from foguavnet.cli import main
save, calls = torch.serialization.save, []
def dying(content, file):
    calls.append(os.path.basename(file.name))
    if calls.count("last.pt") == 2:
        file.write(b"half a checkpoint"); file.flush(); os.kill(os.getpid(), signal.SIGKILL)
    save(content, file)
torch.serialization.save = dying
main()
"""


def test_kill_9_during_a_save_resumes_to_the_same_weights(run, dataset):
    settings = TINY | {"data": dataset, "epochs": 3, "val": False}
    run("train", *words(settings), "name=killed", command=[sys.executable, "-c", KILLED_IN_SAVE], code=-9)
    resumed, whole = FogUAVNet().train(resume="runs/killed"), FogUAVNet().train(**settings)
    torch.testing.assert_close(weights(resumed.last), weights(whole.last))
    with pytest.raises(UserError, match="not from an unfinished run"):
        FogUAVNet().train(resume="runs/killed")


EACH_RANK = """
import json, sys, torch
from foguavnet.commands.train import train
from foguavnet.train import trainer
fit = trainer.Trainer.fit
def recording(self):
    fit(self)
    keys = [key.number for batch in self.loader.keys for key in batch]
    torch.save((self.model.state_dict(), keys), f"rank{self.ranks.rank}.pt")
trainer.Trainer.fit = recording
train(json.loads(sys.argv[1]))
"""


def test_two_processes_go_through_two_stages_as_one_process_would(run, dataset):
    """They see different windows. At a rate of 0, only shared BatchNorm statistics can make their models the same."""
    Path("ranks.py").write_text(EACH_RANK)
    Path("stages.yaml").write_text("stages: [{lr0: 0.0}, {lr0: 0.004}]")
    settings = TINY | {"data": str(dataset), "device": "cpu", "val": False}
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    run("--nproc-per-node=2", "ranks.py", json.dumps(settings | {"cfg": "stages.yaml"}), command=torchrun)

    (first, first_keys), (second, second_keys) = torch.load("rank0.pt"), torch.load("rank1.pt")
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert sorted(first_keys + second_keys) == list(range(8))
    assert [path.name for path in Path("runs").iterdir()] == ["train"]
    shared, alone = weights("runs/train/stage1/weights/last.pt"), weights(FogUAVNet().train(**settings, lr0=0).last)
    for name in (name for name in alone if "running" in name):
        torch.testing.assert_close(shared[name], alone[name], rtol=1e-3, atol=1e-4)


def test_each_process_gets_labelled_and_unlabelled_target_windows(dataset):
    settings = train_settings(TINY | {"batch": 4, "cache": False})
    samples = open_dataset(str(dataset)).read("train").samples
    target = {Domain.LABELLED: samples, Domain.UNLABELLED: samples}
    unused = dict.fromkeys(("weather", "depth", "false_alarms"))
    data = SimpleNamespace(train=samples, main_images=samples, target=target, self_trains=False, **unused)
    for rank in range(2):
        loader = Loader(settings, data, 32, SimpleNamespace(rank=rank, count=2, device=torch.device("cpu")))
        assert next(loader.epoch(0, combine=False)).tensors["domain"].tolist() == [0, 0, 1, 2]


def test_several_devices_start_their_own_processes(dataset):
    assert FogUAVNet().train(data=dataset, device="cpu,cpu", hard_negatives=0.5, **TINY).best.is_file()


def test_a_nan_loss_stops_with_a_message(dataset):
    with pytest.raises(UserError, match="NaN"):
        FogUAVNet().train(data=dataset, **TINY | {"optimizer": "SGD", "lr0": 1e30, "crops": 3})
