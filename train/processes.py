"""This process's place among those that torchrun started."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import torch
from torch import distributed
from tqdm import tqdm

from moodstream.models.runtime.device import choose_device

T = TypeVar("T")


@dataclass(frozen=True)
class Process:
    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.rank :: self.count]

    def gather(self, items: list[T]) -> list[T]:
        """Every process's items, in every process. Returns when all have got this far."""
        if self.count == 1:
            return items
        everyone: list[list[T]] = [[] for _ in range(self.count)]
        distributed.all_gather_object(everyone, items)
        return [item for found in everyone for item in found]

    def wait_for_all(self) -> None:
        self.gather([])

    def progress(self, items: Iterable[T], title: str) -> "tqdm[T]":
        # In a log file, a line every half minute is enough.
        interval = 0.2 if os.isatty(2) else 30
        return tqdm(
            items, title, disable=not self.leads, leave=False, mininterval=interval, delay=1
        )

    def say(self, line: str) -> None:
        if self.leads:
            print(line, flush=True)


@contextmanager
def join_processes(device_name: str) -> Iterator[Process]:
    device = choose_device(device_name)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Process(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=timedelta(hours=2))
    try:
        yield Process(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
