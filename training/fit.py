"""Contrastive training of the adapter."""

import logging
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load, save
from torch import Tensor
from torch.nn import functional

from training.batches import Batch, batches
from training.corpus import Corpus
from training.encoder import Encoder

RUNS = 2
RANK = 16
MAX_TOKENS = 64
TEMPERATURE = 0.035
WARM_UP_STEPS = 8
# By the last part of a tensor's name. `up` starts at zero and has the furthest to go.
LEARNING_RATES = {"up": 3e-3, "down": 7.5e-4, "delta": 9e-4}
# Part of the way from the base model is better on unseen catalogs than all the way.
SCALE = 0.85

log = logging.getLogger(__name__)


def fit(sets: Path, *, seed: int, steps: int) -> dict[str, Tensor]:
    """The mean of several runs' changes: what they share stays, and each one's drift fades."""
    with ProcessPoolExecutor(RUNS, multiprocessing.get_context("spawn")) as pool:
        seeds = range(seed * RUNS, (seed + 1) * RUNS)
        runs = [load(run) for run in pool.map(partial(_run, sets, steps), seeds)]
    return {key: _mean(key, [run[key] for run in runs]) for key in runs[0]}


def _mean(key: str, tensors: list[Tensor]) -> Tensor:
    """Side by side, low-rank factors multiply to the sum of their products."""
    if key.endswith(".down"):
        return torch.cat(tensors)
    if key.endswith(".up"):
        return torch.cat(tensors, dim=1) / len(tensors) * SCALE
    return torch.stack(tensors).mean(dim=0) * SCALE


def _run(sets: Path, steps: int, seed: int) -> bytes:
    logging.basicConfig(format=f"seed {seed}: %(message)s")
    log.setLevel(logging.INFO)
    # One thread adds floats in one order, whatever the number of cores.
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    encoder = Encoder(rank=RANK, max_tokens=MAX_TOKENS)
    adapter = encoder.adapter
    groups = [
        {"params": [adapter[key] for key in adapter if key.endswith(part)], "lr": rate}
        for part, rate in LEARNING_RATES.items()
    ]
    optimizer = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARM_UP_STEPS, 1, 1.5 * (1 - step / steps))
    )
    for step, batch in enumerate(islice(batches(Corpus(sets), Random(seed)), steps), start=1):
        loss = _loss(encoder, batch)
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(adapter.values(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if step % 20 == 0:
            log.info("step %d of %d: loss %.2f", step, steps, loss.item())
    return save({key: tensor.detach() for key, tensor in adapter.items()})


def _loss(encoder: Encoder, batch: Batch) -> Tensor:
    vectors = encoder(batch.requests + batch.tools)
    requests, tools = vectors[: len(batch.requests)], vectors[len(batch.requests) :]
    needs = batch.needs
    overlap = (needs[:, None] & needs[None]).any(dim=2)
    alike = overlap & (needs[:, None] == needs[None]).all(dim=2)
    others = ~torch.eye(len(needs), dtype=torch.bool)
    return (
        _contrast(requests @ tools.T, needs, ~needs)
        # Examples and learning compare requests with requests.
        + 0.5 * _contrast(requests @ requests.T, alike & others, ~overlap & others)
        # Makes cosines comparable between requests, and keeps small talk far from every tool.
        + 0.3 * _contrast(tools @ requests.T, needs.T, ~needs.T)
    )


def _contrast(cosines: Tensor, right: Tensor, wrong: Tensor) -> Tensor:
    """Cross-entropy of each right answer against its row's wrong ones; right ones never compete."""
    logits = cosines / TEMPERATURE
    rivals = logits.masked_fill(~wrong, -1e4).logsumexp(dim=1, keepdim=True)
    losses = functional.softplus(rivals - logits) * right
    return (losses.sum(dim=1) / right.sum(dim=1).clamp(min=1)).mean()
