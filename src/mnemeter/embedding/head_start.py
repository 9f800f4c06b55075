"""The default model in a child process, for a command that someone waits for.

Loading it holds Python's lock, so a thread could not do that while the command loads the rest.
"""

from __future__ import annotations

import os
import pickle
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NoReturn

from mnemeter.embedding.cores import usable_cores
from mnemeter.embedding.model_files import default_files

_pipes: list[tuple[BinaryIO, BinaryIO]] = []
_asking = threading.Lock()


@contextmanager
def loading_apart() -> Iterator[None]:
    """Enter it before any thread starts. Without a child, `ask` gives None and the block works alone."""
    child = 0
    try:
        if hasattr(os, "fork") and usable_cores() > 1:
            # Python's hooks around a fork would swallow a Ctrl-C. The child keeps it blocked.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            with suppress(OSError):
                child = _start()
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        yield
    finally:
        _pipes.clear()
        if child:
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def ask(method: str, *arguments: object) -> Any:
    """What the model's method returns. None if there is no child or it fails; the caller then finds why."""
    if not _pipes:
        return None
    with _asking:
        try:
            ((questions, answers),) = _pipes
            pickle.dump((method, arguments), questions)
            questions.flush()
            return pickle.load(answers)
        except (OSError, EOFError, ValueError, pickle.PickleError):
            _pipes.clear()
            return None


def _start() -> int:
    (asked, asking), (answered, answering) = os.pipe(), os.pipe()
    if not (child := os.fork()):
        # A client reads the command's output until every process has closed it.
        _serve(asked, answering, unused=(asking, answered, 0, 1, 2))
    os.close(asked)
    os.close(answering)
    _pipes.append((os.fdopen(asking, "wb"), os.fdopen(answered, "rb")))
    return child


def _serve(asked: int, answering: int, unused: tuple[int, ...]) -> NoReturn:
    try:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in unused:
            os.dup2(nowhere, descriptor)
        if files := default_files():  # a download is left to the command, which can say so
            from mnemeter.embedding.onnx_model import OnnxModel

            model, questions, answers = OnnxModel(files), os.fdopen(asked, "rb"), os.fdopen(answering, "wb")
            while True:
                method, arguments = pickle.load(questions)
                pickle.dump(getattr(model, method)(*arguments), answers)
                answers.flush()
    finally:
        os._exit(0)
