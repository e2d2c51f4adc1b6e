"""A picture of the figures."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.turns.figures import Figures


def plot(ours: dict[int, Figures], bare: Figures, path: Path) -> None:
    figure = Figure(figsize=(9, 3), layout="constrained")
    sizes = [f"{size:,}" for size in ours]
    measures = {"cpu_ms": "CPU a turn (ms)", "turns_a_second": "Turns a second", "mib": "Most memory (MiB)"}
    for axes, (field, title) in zip(figure.subplots(1, 3), measures.items(), strict=True):
        bars = axes.bar(sizes, [getattr(each, field) for each in ours.values()], color="#0f766e", label="Skillbook")
        axes.bar_label(bars, fmt="%.0f")
        axes.axhline(getattr(bare, field), color="#c2410c", linestyle="--", label="Bare bot")
        axes.set(title=title, xlabel="Skills in the channel")
        axes.spines[["top", "right"]].set_visible(False)
        axes.margins(y=0.12)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)
