"""The results, as Markdown and as JSON."""

import json
import statistics
from dataclasses import asdict, dataclass, field

from .baselines import Comparison
from .measure import Times

BEST = "best peer"


@dataclass
class Report:
    """The first contender is the subject. A ratio is a peer's time over the subject's, so above 1 wins."""

    names: list[str]
    devices: dict[str, str] = field(default_factory=dict)
    kernels: dict[str, Times] = field(default_factory=dict)
    compiles: dict[str, Times] = field(default_factory=dict)
    overheads: dict[str, Times] = field(default_factory=dict)
    comparisons: list[Comparison] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    without_twin: set[str] = field(default_factory=set)
    held_aside: set[str] = field(default_factory=set)

    @property
    def peers(self) -> list[str]:
        return self.names[1:] + ([BEST] if len(self.names) > 2 else [])

    def ratios(self, times: Times) -> dict[str, float]:
        subject = times.get(self.names[0])
        if not subject:
            return {}
        ratios = {name: times[name] / subject for name in self.names[1:] if name in times}
        if BEST in self.peers and len(ratios) == len(self.names) - 1:
            ratios[BEST] = min(ratios.values())
        return ratios

    def means(self) -> dict[str, dict[str, float]]:
        """Geometric means by group, then peer. There is none for a peer whose column has a gap."""

        def groups(name: str, size: str) -> tuple[str, ...]:
            if name in self.without_twin:
                return ()
            return size, "held aside" if name in self.held_aside else "tuned on", "all"

        means = {}
        for group in ("small", "large", "tuned on", "held aside", "all"):
            rows = [
                self.ratios(times) for title, times in self.kernels.items() if group in groups(*title.split())
            ]
            if rows:
                complete = [peer for peer in self.peers if all(peer in row for row in rows)]
                means[group] = {
                    peer: statistics.geometric_mean(row[peer] for row in rows) for peer in complete
                }
        return means

    def heading(self, title: str) -> str:
        return table_heading(title, self.names + [f"vs {peer}" for peer in self.peers])

    def row(self, title: str, times: Times) -> str:
        cells = [format_time(times[name]) if name in times else "-" for name in self.names]
        return table_row(title, cells + self._ratio_cells(self.ratios(times)))

    def mean_rows(self) -> list[str]:
        blanks = [""] * len(self.names)
        means = self.means() if self.peers else {}
        return [
            table_row(f"**Geometric mean, {group}**", blanks + self._ratio_cells(ratios))
            for group, ratios in means.items()
        ]

    def to_json(self) -> str:
        def section(rows: dict[str, Times]) -> dict[str, object]:
            return {title: {"seconds": times, "ratios": self.ratios(times)} for title, times in rows.items()}

        return json.dumps(
            {
                "subject": self.names[0],
                "devices": self.devices,
                "kernels": section(self.kernels),
                "geometric_means": self.means(),
                "cold_compiles": section(self.compiles),
                "overheads": section(self.overheads),
                "comparisons": [asdict(each) for each in self.comparisons],
                "failures": self.failures,
            },
            indent=2,
        )

    def _ratio_cells(self, ratios: dict[str, float]) -> list[str]:
        return [f"{ratios[peer]:#.3g}x" if peer in ratios else "-" for peer in self.peers]


def comparison_table(subject: str, comparisons: list[Comparison]) -> str:
    rows = [table_heading("Against a baseline", [subject, "Baseline", "Ratio", "Which is"])]
    for each in comparisons:
        sides = (each.ours, each.baseline)
        cells = [format_time(side) if each.unit == "seconds" else f"{side / 1e6:.1f} MB" for side in sides]
        rows.append(table_row(each.title, [*cells, f"{each.baseline / each.ours:#.3g}x", each.against]))
    return "\n".join(rows)


def table_heading(title: str, columns: list[str]) -> str:
    rule = table_row(":" + "-" * 35, ["-" * 11 + ":"] * len(columns))
    return f"\n{table_row(title, columns)}\n{rule}"


def table_row(title: str, cells: list[str]) -> str:
    return "| " + " | ".join([title.ljust(36), *(cell.rjust(12) for cell in cells)]) + " |"


def format_time(seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.2f} us"
