"""Standard output and error that no reader can break."""

from __future__ import annotations

import io
import os
from typing import Any, TextIO


class _Descriptor(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def outliving_its_reader(stream: io.TextIOWrapper | None) -> TextIO:
    """A stream like this one, which drops its text once nobody reads it, as after `| head`.

    So a command still writes its files, and exits with the code of its verdicts.
    """
    if stream is None:
        return open(os.devnull, "w", errors="replace")
    return io.TextIOWrapper(
        io.BufferedWriter(_Descriptor(stream.fileno(), "w", closefd=False)),
        stream.encoding,
        errors="backslashreplace",
        line_buffering=stream.line_buffering or stream.write_through,
    )
