"""The one way to write files: whole or not at all, and no more open to others than those that they replace."""

import os
import signal
import stat
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def staged(paths: Sequence[Path], copied_from: Path | None = None) -> Iterator[list[Path]]:
    """Scratch paths to write to. They replace `paths` only once all are complete, and otherwise nothing is left.

    A file that is replaced keeps its permissions. A new one gives others no more than do the rest of `paths` and
    `copied_from`, which hold the same data.
    """
    targets = [path.resolve() for path in paths]  # So that a link is written through, and not replaced.
    drafts: list[Path] = []
    try:
        with _exiting_when_stopped(), ExitStack() as cleanup:
            for path, target in zip(paths, targets, strict=True):
                for folder in reversed([parent for parent in target.parents if not parent.exists()]):
                    folder.mkdir(exist_ok=True)
                    cleanup.callback(_remove_if_empty, folder)
                scratch = cleanup.enter_context(tempfile.TemporaryDirectory(dir=target.parent, prefix=".inlier-"))
                drafts.append(Path(scratch, path.name))
            yield drafts
            parts = copied_from.rglob("[!._]*") if copied_from and copied_from.is_dir() else ()
            related = [path for path in (*targets, copied_from, *parts) if path and path.exists()]
            for draft, target in zip(drafts, targets, strict=True):
                with draft.open("rb+") as file:
                    os.fsync(file.fileno())  # Some disks say only here that they are full.
                _set_permissions(draft, target, related)
            for draft, target in zip(drafts, targets, strict=True):
                draft.replace(target)
    except OSError as error:
        if error.errno is None or (error.filename and ".inlier-" not in str(error.filename)):
            raise
        # The error names a scratch path, or none.
        named = [path for path in paths if path.name == Path(str(error.filename)).name] or paths
        raise OSError(error.errno, os.strerror(error.errno), ", ".join(map(str, named))) from error


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _set_permissions(draft: Path, target: Path, related: list[Path]) -> None:
    mode = stat.S_IMODE(draft.stat().st_mode)
    if target.exists():
        old = target.stat()
        mode = stat.S_IMODE(old.st_mode)
        if old.st_gid != draft.stat().st_gid:
            try:
                os.chown(draft, -1, old.st_gid)
            except OSError:  # What one group was allowed must not pass to another.
                mode &= ~stat.S_IRWXG
    else:
        for path in related:
            mode &= path.stat().st_mode | stat.S_IRWXU
    if mode != stat.S_IMODE(draft.stat().st_mode):  # Some file systems have no permissions to set.
        draft.chmod(mode)


@contextmanager
def _exiting_when_stopped() -> Iterator[None]:
    """Left to itself, such a signal ends Python with no cleaning up. A program's own handler is left alone."""

    def stop(number: int, _frame: object) -> None:
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _STOPS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def csv_bytes(text: str) -> bytes:
    """UTF-8. Excel reads letters beyond ASCII rightly only after a byte-order mark."""
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")
