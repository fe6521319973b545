"""Data-parallel training with PyTorch and mpi4py: mpirun -n 4 python3 -m mpi4py data_parallel.py

Each rank takes a share of the batch. As soon as the backward pass has enqueued a layer's gradients,
their sum over the ranks is enqueued on a second stream, where it overlaps with the rest of the
pass. The result is checked against one process that takes the whole batch."""
import argparse
import sys
from collections.abc import Callable
from typing import Any

import torch
from mpi4py import MPI

WORLD = MPI.COMM_WORLD
LEARNING_RATE = 0.1
CHECKED_STEPS, TOLERANCE = 3, 1e-3

# Sums a bucket over the ranks in place, in the order of the current stream.
Reduce = Callable[[torch.Tensor], object]


class DataParallel:
    """A model whose gradients are summed over the ranks, in one bucket for each layer."""

    def __init__(self, options: argparse.Namespace, stream: Any, reduce: Reduce) -> None:
        self.model = make_model(options)
        self.backend = torch.get_device_module(options.device)
        self.stream, self.reduce = stream, reduce
        self.buckets = [self.make_bucket(list(layer.parameters())) for layer in self.model]

    def make_bucket(self, parameters: list[torch.Tensor]) -> torch.Tensor:
        """The gradients are views of the bucket, so nothing is copied to fill it."""
        sizes = [parameter.numel() for parameter in parameters]
        bucket = parameters[0].new_zeros(sum(sizes))
        arrived = 0

        # All ranks run the same backward pass, so they reduce their buckets in the same order.
        def on_gradient(_: torch.Tensor) -> None:
            nonlocal arrived
            arrived = (arrived + 1) % len(parameters)
            if arrived == 0:
                self.stream.wait_stream(self.backend.current_stream())
                with self.backend.stream(self.stream):
                    self.reduce(bucket)

        for parameter, part in zip(parameters, bucket.split(sizes)):
            parameter.grad = part.view_as(parameter)
            parameter.register_post_accumulate_grad_hook(on_gradient)
        return bucket

    def step(self, inputs: torch.Tensor, targets: torch.Tensor) -> None:
        for bucket in self.buckets:
            bucket.zero_()
        loss = torch.nn.functional.mse_loss(self.model(inputs), targets)
        (loss / WORLD.size).backward()
        self.backend.current_stream().wait_stream(self.stream)
        descend(self.model)


def on_bound_communicator(stream: Any) -> Reduce:
    info = MPI.Info.Create()
    if isinstance(stream, torch.cuda.Stream):
        info["coll_gpu_stream"] = hex(stream.cuda_stream)
    comm = WORLD.Dup(info)
    info.Free()
    return lambda bucket: comm.Allreduce(MPI.IN_PLACE, bucket)


def make_model(options: argparse.Namespace) -> torch.nn.Sequential:
    """The same on every rank, and in every call."""
    torch.manual_seed(0)
    return torch.nn.Sequential(*(
        torch.nn.Sequential(torch.nn.Linear(options.width, options.width, device=options.device),
                            torch.nn.Tanh())
        for _ in range(options.layers)))


def make_batch(options: argparse.Namespace, step: int) -> torch.Tensor:
    """Indexed by inputs or targets, rank, sample and feature."""
    torch.manual_seed(1 + step)
    return torch.randn(2, WORLD.size, options.batch, options.width, device=options.device)


def descend(model: torch.nn.Module) -> None:
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.sub_(parameter.grad, alpha=LEARNING_RATE)


def matches_one_process(trainer: DataParallel, options: argparse.Namespace) -> bool:
    """Trains a new trainer beside a plain model, and compares all ranks' gradients at each step."""
    reference, right = make_model(options), True
    for step in range(CHECKED_STEPS):
        inputs, targets = make_batch(options, step)
        trainer.step(inputs[WORLD.rank], targets[WORLD.rank])
        reference.zero_grad()
        torch.nn.functional.mse_loss(reference(inputs), targets).backward()
        descend(reference)
        for found, wanted in zip(trainer.model.parameters(), reference.parameters()):
            right &= bool((found.grad - wanted.grad).norm() <= TOLERANCE * wanted.grad.norm())
    return bool(WORLD.allreduce(right, MPI.LAND))


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--layers", type=positive, default=8, help="(default: 8)")
    parser.add_argument("--width", type=positive, default=2048, help="of a layer (default: 2048)")
    parser.add_argument("--batch", type=positive, default=256, help="of a rank (default: 256)")
    return parser


def make_stream(device: str) -> Any:
    """Chooses this rank's GPU. The stream's priority puts sums ahead of the backward pass."""
    if device == "cuda":
        node = WORLD.Split_type(MPI.COMM_TYPE_SHARED)
        torch.cuda.set_device(node.rank % torch.cuda.device_count())
        node.Free()
    return torch.get_device_module(device).Stream(priority=-1)


def main() -> int:
    options = make_parser(__doc__).parse_args()
    stream = make_stream(options.device)
    trainer = DataParallel(options, stream, on_bound_communicator(stream))
    right = matches_one_process(trainer, options)
    if WORLD.rank == 0:
        print(f"The gradients {'match' if right else 'DO NOT match'} those of one process.")
    return int(not right)


if __name__ == "__main__":
    sys.exit(main())
