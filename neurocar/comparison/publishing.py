"""Writing a comparison's files."""

from neurocar.comparison.figures import lines_figure, returns_figure
from neurocar.comparison.report import report_html
from neurocar.comparison.summary import Comparison
from neurocar.experiments import driving_core
from neurocar_base.files import replacing, write_text
from trainers import TEST_SEED, EnvDescription


def publish(comparison: Comparison, task: EnvDescription) -> None:
    """Write results.csv, report.html and returns.png."""
    returns = returns_figure(comparison)
    lines = None
    with task.single("test") as env:
        if core := driving_core(env):
            env.reset(seed=TEST_SEED)
            entries = [*comparison.runs, *comparison.drivers, *comparison.baselines[1:]]
            lines = lines_figure([entry for entry in entries if entry.trace], core.track, core.config.car.top_speed)
    write_text(comparison.out / "results.csv", comparison.csv())
    write_text(comparison.out / "report.html", report_html(comparison, returns, lines))
    with replacing(comparison.out / "returns.png") as draft:
        returns.savefig(draft, dpi=110)
