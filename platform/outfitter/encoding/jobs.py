"""Encoding a shop's pictures and descriptions: only what the cache lacks, sharded over workers."""

import io
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl
import torch
from PIL import Image

from outfitter.encoding.cache import Cache, digest
from outfitter.failures import loading
from outfitter.progress import log
from outfitter.runtime.workers import Workers
from outfitter.settings import Encoders
from outfitter_models.arrays import Array, spans
from outfitter_models.text.encoders import TextEncoder
from outfitter_models.vision import zero_shot
from outfitter_models.vision.encoders import CPU, PictureEncoder, batch_size, prefetched
from outfitter_models.vision.parser import PHOTO_SIDE, Parser, at_most_photo_size, garments_in
from outfitter_models.vision.parser_networks import Head
from outfitter_models.vision.pictures import PictureError, open_picture
from outfitter_models.worker_group import WorkerGroup

SHARD_BATCHES = 16
PROGRESS_EVERY_S = 30
RESULTS = pl.Schema({"vector": pl.List(pl.Float32), "slots": pl.List(pl.Int8), "problem": pl.String()})

T = TypeVar("T")

# Maps a content key to a path or a text.
Inputs = Mapping[str, str]
# Given a device, an encoder yields one table of results for each batch of inputs.
Encoder = Callable[[torch.device, Sequence[Inputs]], Iterator[pl.DataFrame]]


@dataclass(frozen=True)
class Task:
    """One kind of encoding."""

    name: str
    model: str
    cache: Cache
    encoder: Encoder
    inputs: Inputs


def picture_task(encoders: Encoders, paths: Inputs) -> Task:
    cache = Cache.of("pictures", encoders.picture, encoders.picture_size)
    return Task("pictures", encoders.picture, cache, partial(_encode_pictures, encoders), paths)


def text_task(encoders: Encoders, texts: Inputs) -> Task:
    cache = Cache.of("texts", *encoders.text_terms())
    return Task("descriptions", encoders.text, cache, partial(_encode_texts, encoders), texts)


def photo_task(encoders: Encoders, paths: Inputs) -> Task:
    with loading(str(encoders.parser)):
        head = digest(b"".join(weights.numpy().tobytes() for weights in load_head(encoders).state_dict().values()))
    cache = Cache.of("photos", head, encoders.picture, encoders.picture_size)
    return Task("photos", encoders.picture, cache, partial(_encode_photos, encoders), paths)


def zero_shot_task(paths: Inputs) -> Task:
    return Task("pictures to label", zero_shot.MODEL, Cache.of("zero-shot", zero_shot.MODEL), _encode_zero_shot, paths)


def load_head(encoders: Encoders) -> Head:
    return Head.load(Path(encoders.parser) if encoders.parser else None)


def load_text_encoder(encoders: Encoders, device: torch.device = CPU) -> TextEncoder:
    return TextEncoder(encoders.text, encoders.text_pooling == "own", encoders.text_prefix, device)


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
    due = [task for task in map(_without_bad_files, tasks) if task.cache.missing(task.inputs)]
    for task in due:
        # An encoder tries itself as it loads, so one that cannot work fails here, before the job starts.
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


def _without_bad_files(task: Task) -> Task:
    """Files that failed before are tried here first, so that those which still fail start no job."""

    def still_fails(key: str) -> bool:
        try:
            _read_picture(key, task.inputs[key], side=32)
        except PictureError:
            return True
        return False

    failed = task.cache.failed(task.inputs)
    with ThreadPoolExecutor() as pool:
        bad = set(compress(failed, pool.map(still_fails, failed)))
    return replace(task, inputs={key: value for key, value in task.inputs.items() if key not in bad})


def _read_picture(key: str, path: str, side: int) -> Image.Image:
    """Decode the very bytes that `key` names, or another picture's vector would be cached under it."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise PictureError(str(error)) from error
    if digest(content) != key:
        raise PictureError("it changed during the build")
    return open_picture(io.BytesIO(content), side)


def _encode_share(tasks: Sequence[Task], group: WorkerGroup) -> None:
    for task in tasks:
        # Shares go by key, so that they stay apart while other workers add to the cache.
        keys = task.cache.missing(key for key in task.inputs if int(key[:8], 16) % group.size == group.rank)
        keys.sort(key=lambda key: len(task.inputs[key]))
        batches = [keys[span] for span in spans(len(keys), batch_size(group.device))]
        results = task.encoder(group.device, [{key: task.inputs[key] for key in batch} for batch in batches])
        for span in spans(len(batches), SHARD_BATCHES):
            shard = pl.concat(islice(results, span.stop - span.start))
            task.cache.add(shard.with_columns(key=pl.Series([key for batch in batches[span] for key in batch])))


def _encode_pictures(encoders: Encoders, device: torch.device, batches: Sequence[Inputs]) -> Iterator[pl.DataFrame]:
    encoder = PictureEncoder(encoders.picture, encoders.picture_size, device)
    for pictures, problems in _decoded(batches, max(encoder.size), encoder.prepare):
        yield _results(problems, encoder.encode(pictures) if pictures else [], [[]] * len(pictures))


def _encode_zero_shot(device: torch.device, batches: Sequence[Inputs]) -> Iterator[pl.DataFrame]:
    tower = zero_shot.PictureTower(device)
    for pictures, problems in _decoded(batches, zero_shot.SIDE, tower.prepare):
        yield _results(problems, tower.encode(pictures) if pictures else [], [[]] * len(pictures))


def _encode_photos(encoders: Encoders, device: torch.device, batches: Sequence[Inputs]) -> Iterator[pl.DataFrame]:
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
    batches: Sequence[Inputs], side: int, prepare: Callable[[Image.Image], T]
) -> Iterator[tuple[list[T], list[str | None]]]:
    """For each batch, the pictures that could be read and every file's problem, decoded while the model works."""

    def decode(paths: Inputs) -> tuple[list[T], list[str | None]]:
        pictures, problems = [], list[str | None]()
        for key, path in paths.items():
            try:
                pictures.append(prepare(_read_picture(key, path, side)))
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


def _encode_texts(encoders: Encoders, device: torch.device, batches: Sequence[Inputs]) -> Iterator[pl.DataFrame]:
    encoder = load_text_encoder(encoders, device)
    for batch in batches:
        yield pl.DataFrame({"vector": pl.Series(encoder.encode(list(batch.values()))).cast(pl.List(pl.Float32))})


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
