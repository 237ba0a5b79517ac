"""Keeping a run folder up to date. A file that cannot be written just now does not end the run."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from neurocar_base.errors import InputError
from trainers.archive import State
from trainers.environments.frozen import AGAINST, entries_in
from trainers.evaluation.run_envs import RunEnvs
from trainers.policies.champion import Champion, Trained, load_champion
from trainers.policies.opponents import champion_in, file_stem
from trainers.reports.board import Board, require_tensorboard
from trainers.run.folder import RunFolder
from trainers.run.learner import Algorithm
from trainers.run.metrics import Metrics
from trainers.settings.config import TrainConfig
from trainers.settings.config_file import config_text, with_starts

HALL_OF_FAME_INTERVAL = 5  # generations

_log = logging.getLogger("neurocar")


class Recorder:
    """Writes the files of a folder that has been claimed and checked.

    Args:
        losses: the run's list of rows for losses.csv, which grows as it trains.

    Attributes:
        earlier: the champion that a resumed run found on disk, if its checkpoint does not hold that one.
    """

    def __init__(self, folder: RunFolder, envs: RunEnvs, algorithm: Algorithm, losses: list[dict[str, float]]) -> None:
        self.earlier: Champion | None = None
        self._folder = folder
        self._envs = envs
        self._losses = losses
        self._board: Board | None = None
        self._unused = algorithm.unused
        self._starts: dict[str, str] = {}  # the folder's copy of each
        self._written_config: TrainConfig | None = None
        self._metrics_are_whole = False
        self._complaints: set[str] = set()
        self._saved_at = time.monotonic()

    def check_recordable(self, config: TrainConfig) -> None:
        """Refuse settings that no file can hold, before anything is written."""
        if config.tensorboard:
            require_tensorboard()
        env, groups = self._envs.recorded(keep=lambda name, _text: name)
        config_text(config.replaced(env=env, groups=groups))

    def begin(self, config: TrainConfig, history: list[Metrics]) -> None:
        """Copy in the files that the run depends on, and remove what lies beyond `history`."""
        self._env, self._groups = self._envs.recorded(self._folder.keep_track)
        if against := [self._keep_opponent(entry) for entry in entries_in(self._env.options)]:
            self._env = replace(self._env, options={**self._env.options, AGAINST: against})
        with_starts(config, self.keep_start)
        self.write_config(config)
        self._tried(lambda: self._folder.write_versions(len(history)))
        self._tried(lambda: self._folder.trim_hall_of_fame(len(history)))
        self._metrics_are_whole = self._tried(lambda: self._folder.write_metrics(history))
        if config.tensorboard:
            self._board = Board(self._folder.board_folder, history[-1].env_steps if history else 0)
        self._saved_at = time.monotonic()

    def _keep_opponent(self, entry: object) -> object:
        """Return an entry of `against` as config.toml holds it: a network is copied into the folder, and named."""
        champion = champion_in(entry)
        return self._folder.keep_opponent(file_stem(champion), champion) if champion else entry

    def keep_start(self, name: str) -> str:
        """Copy a champion that a population starts from into the folder, and return the copy's path."""
        self._starts[name] = self._folder.keep_start(load_champion(name))
        return self._starts[name]

    def write_config(self, config: TrainConfig) -> None:
        """Replace config.toml, if it has to change."""
        if config != self._written_config:
            recorded = with_starts(config, lambda name: self._starts.get(name, name))
            self._folder.write_config(recorded.replaced(env=self._env, groups=self._groups), self._unused)
            self._written_config = config

    def note_config(self, config: TrainConfig) -> None:
        """Record a change to the run."""
        self._tried(lambda: self.write_config(config))

    def note_generation(self, row: Metrics, champion: Trained, losses: Mapping[str, float]) -> None:
        """Add to the metrics, the TensorBoard events and the hall of fame."""
        if board := self._board:
            self._tried(lambda: board.add(row, champion.about["success_rate"], losses))
        if self._metrics_are_whole:
            self._metrics_are_whole = self._tried(lambda: self._folder.append_metrics(row))
        if (row.generation == 1 or row.generation % HALL_OF_FAME_INTERVAL == 0) and isinstance(champion, Champion):
            self._tried(lambda: self._folder.add_to_hall_of_fame(row.generation, champion))

    @property
    def seconds_unsaved(self) -> float:
        """The seconds since the last `save`."""
        return time.monotonic() - self._saved_at

    def save(self, config: TrainConfig, state: State, champion: Trained | None, history: list[Metrics]) -> None:
        """Write a checkpoint and the champion so far. What fails is tried again the next time."""
        if self._board:
            self._tried(self._board.flush)
        # A checkpoint counts on the changes that config.toml lists.
        if self._tried(lambda: self.write_config(config)):
            self._tried(lambda: self._folder.write_checkpoint(state))
        if isinstance(champion, Champion) and not self._is_outdone(champion):
            self._tried(lambda: self._replace_champion(champion))
        self._complete_metrics(history)
        self._saved_at = time.monotonic()

    def save_last(
        self, config: TrainConfig, state: State, champion: Trained | None, history: list[Metrics], interrupted: bool
    ) -> None:
        """Save for the last time. Raise an InputError if the champion or the checkpoint cannot be stored."""
        failures = []

        def write_state() -> None:
            self.write_config(config)
            self._folder.write_checkpoint(state)

        writes: list[Callable[[], None]] = [write_state]
        if isinstance(champion, Champion) and not (interrupted and self._is_outdone(champion)):
            writes.append(lambda: self._replace_champion(champion))
        for write in writes:
            try:
                write()
            except InputError as error:
                failures.append(str(error))
        self._complete_metrics(history)
        if failures:
            advice = "resume the run from its last checkpoint"
            if not self._folder.checkpoint_file.is_file():
                advice = f"train again with --preset {self._folder.config_file}, since the run has no checkpoint"
            raise InputError(f"{'; '.join(failures)}. When that is put right, {advice}")

    def _is_outdone(self, champion: Champion) -> bool:
        return self.earlier is not None and self.earlier.about.get("score", -float("inf")) > champion.about["score"]

    def _replace_champion(self, champion: Champion) -> None:
        """A better champion is set aside, and so is one that does not name its run, whose score says nothing."""
        if self.earlier and (self._is_outdone(champion) or "run" not in self.earlier.about):
            kept = self._folder.set_champion_aside(self.earlier)
            _log.warning(f"The champion that was in this folder is kept as {kept}.")
        self.earlier = None
        champion.save(self._folder.champion_file)

    def close(self) -> None:
        """Write out the TensorBoard events."""
        if self._board:
            self._tried(self._board.close)

    def _complete_metrics(self, history: list[Metrics]) -> None:
        if self._losses:
            self._tried(lambda: self._folder.write_losses(self._losses))
        if not (self._metrics_are_whole and self._folder.metrics_are_as_written()):
            self._metrics_are_whole = self._tried(lambda: self._folder.write_metrics(history))

    def _tried(self, write: Callable[[], None]) -> bool:
        try:
            write()
        except InputError as error:
            if str(error) not in self._complaints:
                self._complaints.add(str(error))
                _log.warning(f"{error}. Training goes on, and later saves will try again.")
            return False
        return True
