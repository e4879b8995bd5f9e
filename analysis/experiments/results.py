"""What an experiment returns, and the files that it writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from crosstopic.analysis.experiments import figures
from crosstopic.analysis.experiments.claims import check_claims
from crosstopic.analysis.exports.text import CREATOR, csv_table
from crosstopic.corpus.internal import StrPath, make_folder, replacing_together, writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Experiment:
    """An experiment's results. ``str`` gives the sample sizes and the findings.

    Attributes
    ----------
    name : str
    table : DataFrame
        A row for each observation.
    sizes : DataFrame
        The sample sizes, a row for each target language.
    points : DataFrame or None
        For `downstream`, the t-SNE map of the test documents.
    """

    name: str
    table: pd.DataFrame
    sizes: pd.DataFrame
    points: pd.DataFrame | None = None

    @property
    def findings(self) -> pd.DataFrame:
        """Each ``finding`` of the authors by ``target``, what was ``measured``, and the ``result``.

        That is ``holds`` or ``does not hold`` if a 95% interval over chains says so, and otherwise
        ``inconclusive``. It is also that if a sample is ``small``.
        """
        return check_claims(self.name, self.table, self.sizes)

    def figures(self) -> "dict[str, Figure]":
        """Draw the experiment's figures, by name."""
        drawn = {self.name: figures.BY_EXPERIMENT[self.name](self.table)}
        if self.points is not None:
            drawn[f"{self.name}_map"] = figures.document_map(self.points)
        return drawn

    def save(self, folder: StrPath) -> list[Path]:
        """Write the tables as CSV and the figures as PNG into a folder, and return their paths.

        They replace an earlier run's files all together, or not at all.
        """
        folder, written = make_folder(folder), []
        tables = {"": self.table, "_sizes": self.sizes, "_findings": self.findings}
        with replacing_together(folder, self._file_names(self.name)) as new:
            for ending, table in (tables | {"_map": self.points}).items():
                if table is not None:
                    written.append(f"{self.name}{ending}.csv")
                    with writing(new / written[-1]) as file:
                        file.write(csv_table(table))
            for name, figure in self.figures().items():
                written.append(f"{name}.png")
                figure.savefig(new / written[-1], dpi=110, metadata=CREATOR)
        return [folder / name for name in written]

    @staticmethod
    def _file_names(name: str) -> list[str]:
        """Return the names of all files that an experiment may write."""
        endings = (".csv", ".png", "_sizes.csv", "_findings.csv", "_map.csv", "_map.png")
        return [name + ending for ending in endings]

    def __repr__(self) -> str:
        tables = (self.sizes, self.findings)
        return "\n\n".join(table.to_string(index=False) for table in tables)


def finished(experiment: Experiment, folder: Path | None) -> Experiment:
    """Return an experiment, after saving it if there is a folder."""
    if folder is not None:
        experiment.save(folder)
    return experiment
