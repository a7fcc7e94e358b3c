"""Draws each engine's latency against its percentile."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from harness import Json

# Each measure, with the percentiles marked on its axis.
PANELS = {"step": [50, 90, 99, 99.9], "first mask": [50, 90, 99]}


def plot(results: dict[str, list[Json]], path: Path) -> None:
    figure, panels = plt.subplots(1, len(PANELS), figsize=(9, 3.4), layout="constrained")
    for panel, (measure, marks) in zip(panels, PANELS.items(), strict=True):
        # The axis is the log of how rare a latency is, which spreads out the tail.
        rarities = np.geomspace(1.05, 100 / (100 - marks[-1]), 80)
        for engine, own in results.items():
            micros = np.hstack([result.get(measure, []) for result in own]) / 1000
            panel.loglog(rarities, np.percentile(micros, 100 - 100 / rarities), label=engine, linewidth=2)
        panel.minorticks_off()
        panel.set_xticks([100 / (100 - mark) for mark in marks], [f"p{mark}" for mark in marks])
        panel.yaxis.set_major_formatter("{x:,.0f} µs")
        panel.set_title(measure.capitalize())
        panel.grid(alpha=0.3)
    panels[0].legend(frameon=False)
    figure.savefig(path, dpi=130)
