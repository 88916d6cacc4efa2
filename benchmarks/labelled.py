"""The labelled volumes, for the benchmarks that use them."""

import csv
import os
from pathlib import Path

DATA = Path(os.environ.get("RADAR_QC_TEST_DATA", Path(__file__).parents[2] / "shared"))


def cases(use: str) -> dict[str, Path]:
    """The files marked "train" or "test", by name."""
    folder = DATA / "radar" / "labelled"
    with (folder / "cases.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["use"] == use]
    return {row["case"]: folder / f"{row['case']}.uf.gz" for row in rows}
