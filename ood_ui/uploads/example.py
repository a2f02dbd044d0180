"""Example tables: a courier's parcels, all made up, with categories, True and False, and gaps."""

import io
import zipfile
from functools import cache
from itertools import chain

import numpy as np
import pandas as pd

from ood_core.base.table_files import csv_bytes
from ood_ui.uploads.held_files import Upload

NAME = "parcels"
SERVICES = pd.DataFrame(
    {
        "share": [0.55, 0.3, 0.12, 0.03],
        "kilograms": [2.0, 1.2, 12.0, 0.1],
        "base_price": [4.0, 11.0, 25.0, 1.5],
        "lateness": [0.0, -2.0, 1.5, 0.5],
    },
    index=["standard", "express", "freight", "letter"],
)
DEPOTS = ["Harbour", "Hillside", "Old Town", "Airfield"]
MISTAKES = ("a new category", "a gap", "ten times too large", "another row's value")


def parcels(rows: int, seed: int, further: float = 1) -> pd.DataFrame:
    """A price follows from the service, the weight and the distance."""
    random = np.random.default_rng(seed)
    service = SERVICES.iloc[random.choice(len(SERVICES), rows, p=SERVICES["share"])]
    _, usual, base, lateness = service.to_numpy().T
    weight = usual * random.lognormal(0, 0.35, rows)
    distance = further * (20 + random.gamma(5, 30, rows))
    price = (base + 0.6 * weight) * (1 + distance / 800) * random.lognormal(0, 0.03, rows)
    fragile = random.random(rows) < np.where(service.index == "express", 0.4, 0.1)
    is_insured = random.random(rows) < np.where(fragile, 0.9, 0.3)
    is_late = (distance - 210) / 30 + lateness + random.logistic(size=rows) > 0
    return pd.DataFrame(
        {
            "id": [f"P{seed}-{at:04}" for at in range(rows)],
            "service": service.index,
            "depot": random.choice(DEPOTS, rows, p=[0.4, 0.3, 0.2, 0.1]),
            "fragile": fragile,
            "weight_kg": weight.round(2),
            "distance_km": distance.round(),
            "price": price.round(2),
            "insured_for": np.where(
                is_insured, price * random.uniform(6, 12, rows), np.nan
            ).round(),
            "label": np.where(is_late, "late", "on time"),
        }
    )


def mistyped(rows: int, seed: int) -> pd.DataFrame:
    """Light parcels with one wrong cell each. The column `mistake` says how."""
    table = parcels(2 * rows, seed).query("service != 'freight'")[:rows].copy()
    how = np.resize(MISTAKES, rows)
    table.loc[how == MISTAKES[0], "depot"] = "Harbor"
    table.loc[how == MISTAKES[1], "distance_km"] = np.nan
    table.loc[how == MISTAKES[2], "weight_kg"] *= 10
    table.loc[how == MISTAKES[3], "price"] = table["price"].shift(1)
    return table.assign(mistake=how, weight_kg=table["weight_kg"].round(2))


@cache
def example_tables() -> dict[str, list[Upload]]:
    """By slot."""
    slots = {
        "train": {"train": parcels(1500, 0)},
        "test": {"test": parcels(3000, 1)},
        "oods": {"mistyped": mistyped(400, 2), "long_haul": parcels(300, 3, further=3)},
    }
    return {
        slot: [Upload(f"{name}.csv", csv_bytes(table)) for name, table in tables.items()]
        for slot, tables in slots.items()
    }


def example_zip() -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for upload in chain.from_iterable(example_tables().values()):
            archive.writestr(upload.name, upload.content)
    return buffer.getvalue()
