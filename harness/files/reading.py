"""Opening a file and handing it to the reader of its format."""

import gzip
import io
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError
from harness.files import limits
from harness.files.delimited import read_delimited
from harness.files.encodings import decode
from harness.files.json_rows import read_json
from harness.files.table import Row, Table, WrittenNumber, is_blank, name_key
from harness.files.workbook import read_workbook

SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet")  # each may be followed by .gz


def read_table(path: Path | str, expect: Iterable[str] = (), *, part: str | None = None) -> Table:
    """The rows of a CSV, TSV, JSON, JSON Lines, xlsx or Parquet file; there is at least one.

    `expect` names columns that the file may have, which tells the header from a title above it.
    `part` names the sheet or JSON list to prefer where the file has several.
    """
    path = Path(path)
    keys = frozenset(map(name_key, expect))
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    data = _read_bytes(path)
    # Files get renamed, so the content decides where it can.
    if data.startswith(b"PK\x03\x04"):
        table = read_workbook(path, data, keys, part)
    elif data.startswith(b"PAR1") and (suffix == ".parquet" or data.endswith(b"PAR1")):
        table = _read_parquet(path, data)
    elif data and suffix in (".xlsx", ".xls", ".parquet"):
        raise InputError(
            f"{path} is not a readable {suffix} file. Save it as CSV, or as .xlsx with no password."
        )
    else:
        text, notices = decode(data, path)
        text = _unfenced(text)
        if suffix in (".json", ".jsonl", ".ndjson") or text.startswith(('{"', '[{"')):
            table = read_json(path, text, keys, part)
        else:
            table = read_delimited(path, text, keys, "\t" if suffix == ".tsv" else ",")
        table = replace(table, notices=(*notices, *table.notices))
    if not table.rows:
        found = f"only a header ({table.listing()})" if table.columns else "no rows"
        raise InputError(f"{path} has {found}. It needs named columns and one row for each item.")
    return table


def read_text(path: Path) -> tuple[str, tuple[str, ...]]:
    """A text file in any encoding that tables may have, with Unix line ends, and any notices."""
    return decode(_read_bytes(path), path)


def _unfenced(text: str) -> str:
    """A table pasted from a chat keeps its Markdown fence. Line numbers stay as they were."""
    if text.startswith("```") and text.rstrip().endswith("\n```"):
        return text[text.index("\n") :].rstrip().removesuffix("```")
    return text


def _read_bytes(path: Path) -> bytes:
    try:
        limits.check_bytes(path, path.stat().st_size)
        data = path.read_bytes()
        if not data.startswith(b"\x1f\x8b"):
            return data
        chunks: list[bytes] = []
        with gzip.open(io.BytesIO(data)) as stream:
            while chunk := stream.read(2**24):
                chunks.append(chunk)
                limits.check_bytes(path, sum(map(len, chunks)))
        return b"".join(chunks)
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the path.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def _read_parquet(path: Path, data: bytes) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        limits.check_bytes(path, sum(group.total_byte_size for group in groups))
        limits.check_shape(path, file.metadata.num_rows, len(file.schema_arrow))
        table = file.read()
        records = table.to_pylist()
        for column in table.schema:
            if column.type in (pa.float16(), pa.float32()):  # widened, 0.1 would be 0.10000000149011612
                for record, text in zip(
                    records, table[column.name].cast(pa.string()).to_pylist(), strict=True
                ):
                    record[column.name] = text and WrittenNumber(text)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({error}). Write it again.") from error
    rows = (Row(n, cells) for n, cells in enumerate(records, 1) if not all(map(is_blank, cells.values())))
    return Table(path, tuple(file.schema_arrow.names), tuple(rows), "row")
