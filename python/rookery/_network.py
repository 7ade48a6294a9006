"""Lc0's networks."""

import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, get_args

from ._backend import Backend, BackendLike, Turn, backend_of, run_interruptibly
from ._encoding import History
from ._endgames import Endgames
from ._evaluate import evaluate
from ._games import Positions, source_of
from ._library import Handle, InputError, choice, ffi, lib, opened, structure, text_of, warn
from ._results import Analyses, Evaluations
from ._search import Request, search

Precision: TypeAlias = Literal["auto", "fp32", "fp16", "int8"]  # as rk_precision
FULL_BATCH = 4096  # with fewer positions than this, a search is sized for them alone


class Network:
    """An Lc0 or Maia weights file, loaded on a backend. With no path, the built-in network.

    The precision "auto" is fp16 on a GPU and fp32 elsewhere. "int8" calibrates itself as it loads.
    `history` says how the input is filled before a game's first position. A network with several
    heads has a choice of each.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        backend: BackendLike = "auto",
        precision: Precision = "auto",
        history: History = "fen_only",
        policy_head: str | None = None,
        value_head: str | None = None,
    ) -> None:
        self._options = structure(
            "rk_eval_options",
            precision=choice("precision", precision, "RK_PRECISION_"),
            history=choice("history", history, "RK_HISTORY_"),
        )
        if path is not None:
            os.stat(path)  # for the usual FileNotFoundError
        names = [ffi.NULL if x is None else os.fsencode(x) for x in (path, policy_head, value_head)]
        self._net = opened(lib.rk_net_load_heads, lib.rk_net_free, *names)
        self.backend: Backend = backend_of(backend)
        self._plain = self._open([])
        self._layered: tuple[list[int], Handle] = ([], self._plain)  # the last that was asked for

        facts = lib.rk_net_describe(self._net.pointer)
        chosen = lib.rk_evaluator_precision(self._plain.pointer)
        self.precision: Precision = get_args(Precision)[chosen]
        self.body = text_of(facts.body)
        self.layers: int = facts.layers
        self.channels: int = facts.channels
        self.input_format: int = facts.input_format
        self.parameters: int = facts.parameters

    def __repr__(self) -> str:
        shape = f"{self.layers}x{self.channels} {self.body}"
        return f"<rookery.Network {shape}, {self.precision} on {self.backend.name}>"

    def __reduce__(self) -> Any:
        return self._net.__reduce__()  # which explains why not

    def _open(self, layers: list[int]) -> Handle:
        with Turn(self.backend) as backend:
            return opened(
                lib.rk_evaluator_open_layers,
                lib.rk_evaluator_close,
                *(backend, self._net.pointer, self._options, layers or ffi.NULL, len(layers)),
                parents=(self.backend._handle, self._net),
            )

    def evaluate(
        self,
        boards: Positions,
        *,
        layers: Iterable[int] = (),
        policy: bool = True,
        chess960: bool = False,
    ) -> Evaluations:
        """Evaluates each `chess.Board` with its history, each text, or each row of a `Batch`.

        `layers` asks for activations: 0 is the input layer, k is the k-th residual block or
        encoder, and -1 is the last. `policy=False` keeps only the values.
        """
        numbers = [operator.index(layer) for layer in layers]
        known, evaluator = self._layered if numbers else ([], self._plain)
        if numbers != known:
            evaluator = self._open(numbers)
            self._layered = numbers, evaluator
        source = source_of(boards, chess960)
        return evaluate(self.backend, self._net, evaluator, source, numbers, policy)

    def search(
        self,
        boards: Positions,
        nodes: int = 800,
        *,
        lines: int = 1,
        chess960: bool = False,
        exploration: float = 0,
        policy_temperature: float = 0,
        leaves: int = 0,
        memory: int = 0,
        settings: Mapping[str, float] | None = None,
        endgames: Endgames | None = None,
    ) -> Analyses:
        """Searches each position with so many nodes, and keeps its best `lines`.

        The other options are those of `rookery analyse`, and 0 is the default of each.
        `settings` has the names of its --settings, with hyphens or underscores.
        """
        if nodes < 1 or lines < 1:
            raise InputError(f"{'nodes' if nodes < 1 else 'lines'} must be at least 1")
        if not isinstance(endgames, Endgames | None):
            raise TypeError(f"endgames is a rookery.Endgames(folder), not {endgames!r}")
        source = source_of(boards, chess960)
        options = structure(
            "rk_search_options",
            precision=self._options.precision,
            history=self._options.history,
            trees=max(len(source), 1) if len(source) < FULL_BATCH else 0,
            nodes=nodes,
            leaves=leaves,
            memory=memory,
            exploration=exploration,
            policy_temperature=policy_temperature,
        )
        pairs = (f"{k.replace('_', '-')}={float(v):.9g}" for k, v in (settings or {}).items())
        tables = None if endgames is None else endgames._tables
        request = Request(options, ",".join(pairs).encode(), tables, min(lines, lib.RK_MAX_MOVES))
        analyses, full = run_interruptibly(
            self.backend,
            lambda backend, progress: search(backend, progress, self._net, source, request),
        )
        warn(f"{full} searches stopped early: raise `memory`" if full else "")
        return analyses
