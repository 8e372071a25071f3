"""Export and encoding, beside the usual way of doing each."""

import time

import numpy as np
import timm
import torch
from PIL import Image
from torchvision import transforms

from outfitter.arrays_of import histories_of
from outfitter.encoding import picture_task, vectors_of
from outfitter.export import export_personal
from outfitter.shop import Shop
from outfitter_models.arrays import spans, unit
from outfitter_models.baselines import fit_als, purchase_matrix
from outfitter_models.encoders import CPU
from outfitter_models.pictures import framed

ALS_CUSTOMERS, PICTURES = 20_000, 384


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def export(home):
    shop = Shop.load(home.shop / "tables")
    seconds, count = timed(lambda: export_personal(home, home.root.parent / "export.csv", 12, "outfitter", None))
    purchases = purchase_matrix(histories_of(shop.sales, shop.customers.height).purchases(), shop.articles.height)
    model, users = fit_als(purchases, 64, 0), np.arange(min(ALS_CUSTOMERS, shop.customers.height))
    theirs = (
        len(users) / timed(lambda: model.recommend(users, purchases[users], 12, filter_already_liked_items=False))[0]
    )
    ours = count / seconds
    yield f"export personal, from files to CSV: {ours:,.0f} customers/s; ALS-64 {theirs:,.0f}/s; {ours / theirs:.1f}×"


class Files(torch.utils.data.Dataset):
    def __init__(self, paths, size, config):
        self.paths, self.size = paths, size
        self.transform = transforms.Compose(
            [transforms.ToTensor(), transforms.Normalize(config["mean"], config["std"])]
        )

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, i):
        return self.transform(framed(Image.open(self.paths[i]).convert("RGB"), self.size))


def encoding(home):
    shop = Shop.load(home.shop / "tables")
    encoders, paths = shop.settings.encoders, shop.articles["image"].drop_nulls()[:PICTURES].to_list()
    results = picture_task(encoders, {}).encoder(CPU, [paths[:1], *(paths[span] for span in spans(len(paths), 16))])
    next(results)
    ours, vectors = timed(lambda: np.concatenate([vectors_of(rows) for rows in results]))

    model = timm.create_model(encoders.picture, pretrained=True, num_classes=0, img_size=encoders.picture_size).eval()
    files = Files(paths, encoders.picture_size, timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        theirs, usual = timed(
            lambda: torch.cat(list(map(model, torch.utils.data.DataLoader(files, 32, num_workers=2))))
        )
    cosine = (unit(usual.numpy()) * unit(vectors[:, : usual.shape[1]])).sum(axis=1).min()
    rates = f"{len(paths) / ours:.0f} pictures/s; fp32 loop {len(paths) / theirs:.0f}/s"
    yield f"encoding: {rates}; {theirs / ours:.1f}×; cosine ≥ {cosine:.4f}"
