"""Visits with a known answer: each article leads to the next but one."""

import numpy as np

from outfitter_models.data.history import ENTRY, VIEW, Histories, steps_back
from outfitter_models.sequence.model import intent_of

ARTICLES, LENGTH, DAYS = 120, 5, 10
NO_LOOK = np.zeros((ARTICLES, 4), np.float32)


def visits_from(starts, length=LENGTH):
    entries = np.zeros((len(starts), length), ENTRY)
    entries["article"], entries["kind"] = (starts[:, None] + 2 * np.arange(length)) % ARTICLES, VIEW
    entries["day"] = np.arange(len(starts))[:, None] % DAYS
    entries["time"] = 1000 + 30 * np.arange(length)
    return Histories(np.arange(len(starts) + 1) * length, entries.ravel())


def known_steps():
    return visits_from(np.random.default_rng(0).integers(ARTICLES, size=1200))


def share_foreseen(learned, look=NO_LOOK):
    """Of visits of two views, the share whose third the model puts first."""
    sequence, asked = learned.applied(look), visits_from(np.arange(ARTICLES), 2)
    intents = np.stack(
        [intent_of(visit, steps_back(visit), sequence) for visit in map(asked.of_customer, range(ARTICLES))]
    )
    return np.mean((intents @ sequence.vectors.T).argmax(axis=1) == (np.arange(ARTICLES) + 4) % ARTICLES)
