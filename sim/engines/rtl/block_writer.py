"""Writes a waveform's blocks, compressing several at a time if it is gzipped."""

import gzip
import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from lc3hw.errors import Error
from lc3hw.files import OutputFile

MAX_COMPRESSOR_COUNT = 8

#: Each block is a whole gzip member, so the file is valid wherever a signal stops the run.
compress_block = partial(gzip.compress, compresslevel=3, mtime=0)


class BlockWriter:
    """After a write has failed, every call fails, so that a file with a gap is not kept."""

    def __init__(self, file: OutputFile, *, is_compressed: bool, is_stream: bool) -> None:
        self.file, self.is_compressed = file, is_compressed
        # Only the calling thread can be interrupted while it is blocked on a stream.
        self._uses_threads = is_compressed and not is_stream
        self._compressor_count = min(os.process_cpu_count() or 1, MAX_COMPRESSOR_COUNT)
        self._compressors = ThreadPoolExecutor(self._compressor_count)
        self._writer = ThreadPoolExecutor(1)
        self._jobs: deque[Future[None]] = deque()
        self._error: Error | None = None

    def write(self, block: Any) -> int:
        if self._uses_threads:
            member = self._compressors.submit(compress_block, bytes(block))
            self._jobs.append(self._writer.submit(lambda: self._write_data(member.result())))
            self._wait_for_jobs(2 * self._compressor_count)
        else:
            self._write_data(compress_block(block) if self.is_compressed else block)
        return len(block)

    def flush(self) -> None:
        self._wait_for_jobs(0)
        self.file.flush()

    def close(self) -> None:
        """End the threads. The file stays open."""
        self._writer.shutdown(cancel_futures=True)
        self._compressors.shutdown(cancel_futures=True)

    def _write_data(self, data: bytes) -> None:
        if self._error:
            raise self._error
        try:
            self.file.write(data)
        except Error as error:
            self._error = error
            raise

    def _wait_for_jobs(self, remaining_count: int) -> None:
        while len(self._jobs) > remaining_count:
            self._jobs[0].result()
            self._jobs.popleft()
