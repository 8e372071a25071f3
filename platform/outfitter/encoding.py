"""Encoding a shop's pictures and descriptions: only what the cache lacks, sharded over workers."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl
import torch
from PIL import Image

from outfitter.cache import Cache, digest
from outfitter.errors import OutfitterError
from outfitter.progress import log
from outfitter.settings import Encoders
from outfitter.workers import Workers
from outfitter_models.arrays import Array, spans
from outfitter_models.encoders import CPU, PictureEncoder, TextEncoder, batch_size, prefetched
from outfitter_models.parser import PHOTO_SIDE, Parser, at_most_photo_size, garments_in
from outfitter_models.parser_networks import Head
from outfitter_models.pictures import PictureError, open_picture
from outfitter_models.team import Team

SHARD_BATCHES = 16
PROGRESS_EVERY_S = 30
RESULTS = pl.Schema({"vector": pl.List(pl.Float32), "slots": pl.List(pl.Int8), "problem": pl.String()})

T = TypeVar("T")

# Given a device, an encoder yields one table of results for each batch of inputs.
Encoder = Callable[[torch.device, Sequence[Sequence[str]]], Iterator[pl.DataFrame]]


@dataclass(frozen=True)
class Task:
    """One kind of encoding. `inputs` maps a content key to a path or a text."""

    name: str
    model: str
    cache: Cache
    encoder: Encoder
    inputs: Mapping[str, str]


def picture_task(encoders: Encoders, paths: Mapping[str, str]) -> Task:
    cache = Cache.of("pictures", encoders.picture, encoders.picture_size)
    return Task("pictures", encoders.picture, cache, partial(_encode_pictures, encoders), paths)


def text_task(encoders: Encoders, texts: Mapping[str, str]) -> Task:
    return Task(
        "descriptions", encoders.text, Cache.of("texts", encoders.text), partial(_encode_texts, encoders), texts
    )


def photo_task(encoders: Encoders, paths: Mapping[str, str]) -> Task:
    with loading(str(encoders.parser)):
        head = digest(b"".join(weights.numpy().tobytes() for weights in load_head(encoders).state_dict().values()))
    cache = Cache.of("photos", head, encoders.picture, encoders.picture_size)
    return Task("photos", encoders.picture, cache, partial(_encode_photos, encoders), paths)


def load_head(encoders: Encoders) -> Head:
    return Head.load(Path(encoders.parser) if encoders.parser else None)


def file_keys(paths: Sequence[str | None]) -> pl.Series:
    """The content key of each file; null where there is none to read."""

    def key(path: str | None) -> str | None:
        try:
            return digest(Path(path).read_bytes()) if path else None
        except OSError:
            return None

    with ThreadPoolExecutor() as pool:
        batches = [paths[span] for span in spans(len(paths), 256)]
        chunks = pool.map(lambda batch: list(map(key, batch)), batches)
        return pl.Series([found for chunk in chunks for found in chunk], dtype=pl.String)


def fill_caches(tasks: Sequence[Task], workers: Workers) -> None:
    """Run all tasks as one job, because starting one is slow; with nothing to do, start none."""
    due = [task for task in tasks if task.cache.missing(task.inputs)]
    for task in due:
        with loading(task.model):
            next(task.encoder(CPU, []), None)
    if due:
        with _reporting_progress(due):
            workers.run(partial(_encode_share, due))


def vectors_of(rows: pl.DataFrame) -> Array:
    """A cache's `vector` column as a matrix, with zeros for nulls."""
    present = rows["vector"].is_not_null().to_numpy()
    values = rows["vector"].drop_nulls().explode().to_numpy() if present.any() else np.zeros(0)
    vectors = np.zeros((rows.height, len(values) // max(int(present.sum()), 1)), np.float32)
    vectors[present] = values.reshape(int(present.sum()), vectors.shape[1])
    return vectors


@contextmanager
def loading(model: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, ValueError, KeyError, TypeError) as error:
        cause = str(error).strip().splitlines()[0]
        raise OutfitterError(
            f"The encoder {model} could not be loaded: {cause}\nCheck its name under [encoders] in outfitter.toml. "
            "Its first use needs a connection to huggingface.co."
        ) from error


def _encode_share(tasks: Sequence[Task], team: Team) -> None:
    for task in tasks:
        # Shares go by key, so that they stay apart while other workers add to the cache.
        keys = task.cache.missing(key for key in task.inputs if int(key[:8], 16) % team.size == team.rank)
        keys.sort(key=lambda key: len(task.inputs[key]))
        batches = [keys[span] for span in spans(len(keys), batch_size(team.device))]
        results = task.encoder(team.device, [[task.inputs[key] for key in batch] for batch in batches])
        for span in spans(len(batches), SHARD_BATCHES):
            shard = pl.concat(islice(results, span.stop - span.start))
            task.cache.add(shard.with_columns(key=pl.Series([key for batch in batches[span] for key in batch])))


def _encode_pictures(
    encoders: Encoders, device: torch.device, batches: Sequence[Sequence[str]]
) -> Iterator[pl.DataFrame]:
    encoder = PictureEncoder(encoders.picture, encoders.picture_size, device)
    for pictures, problems in _decoded(batches, max(encoder.size), encoder.prepare):
        yield _results(problems, encoder.encode(pictures) if pictures else [], [[]] * len(pictures))


def _encode_photos(
    encoders: Encoders, device: torch.device, batches: Sequence[Sequence[str]]
) -> Iterator[pl.DataFrame]:
    """A photo's `vector` is those of its garments, end to end, in the order of its `slots`."""
    parser, encoder = (
        Parser(load_head(encoders), device),
        PictureEncoder(encoders.picture, encoders.picture_size, device),
    )
    for photos, problems in _decoded(batches, PHOTO_SIDE, at_most_photo_size):
        worn = [list(garments_in(photo, mask)) for photo, mask in zip(photos, parser.masks(photos), strict=True)]
        cut_outs = [encoder.prepare(garment.picture) for garments in worn for garment in garments]
        vectors = np.split(encoder.encode(cut_outs) if cut_outs else np.zeros(0), np.cumsum(list(map(len, worn))))
        yield _results(problems, vectors, [[garment.slot for garment in garments] for garments in worn])


def _decoded(
    batches: Sequence[Sequence[str]], side: int, prepare: Callable[[Image.Image], T]
) -> Iterator[tuple[list[T], list[str | None]]]:
    """For each batch, the pictures that could be read and every file's problem, decoded while the model works."""

    def decode(paths: Sequence[str]) -> tuple[list[T], list[str | None]]:
        pictures, problems = [], list[str | None]()
        for path in paths:
            try:
                pictures.append(prepare(open_picture(Path(path), side)))
                problems.append(None)
            except PictureError as error:
                problems.append(str(error))
        return pictures, problems

    return prefetched(decode, batches)


def _results(problems: list[str | None], vectors: Iterable[Array], slots: list[list[int]]) -> pl.DataFrame:
    found = zip(vectors, slots, strict=False)
    rows = [(None, None) if problem else next(found) for problem in problems]
    vector = [None if values is None else pl.Series(values.ravel(), dtype=pl.Float32) for values, _ in rows]
    return pl.DataFrame({"vector": vector, "slots": [worn for _, worn in rows], "problem": problems}, RESULTS)


def _encode_texts(encoders: Encoders, device: torch.device, batches: Sequence[Sequence[str]]) -> Iterator[pl.DataFrame]:
    encoder = TextEncoder(encoders.text, device)
    for batch in batches:
        yield pl.DataFrame({"vector": pl.Series(encoder.encode(batch)).cast(pl.List(pl.Float32))})


@contextmanager
def _reporting_progress(tasks: Sequence[Task]) -> Iterator[None]:
    finished = threading.Event()

    def report() -> None:
        while True:
            left = (f"{len(task.cache.missing(task.inputs)):,} {task.name}" for task in tasks)
            log.info("  to encode: %s", ", ".join(left))
            if finished.wait(PROGRESS_EVERY_S):
                return

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
