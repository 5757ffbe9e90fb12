"""From a file or a frame to a source that is read in pieces.

Start with `opening.py`, which chooses among the readers:

- `delimited.py` reads CSV and its kin, with `header.py`, `margins.py` and `fields.py`. `workbook.py` hands it a sheet.
- `parquet.py` reads Parquet, with `parquet_footers.py` and `parquet_reading.py`. `lake.py` reads the files of a
  Delta or Iceberg table with them.
- `arrow.py` reads frames, streams and IPC files, and `arrow_types.py` converts the types that Polars lacks.
- `ndjson.py` reads a JSON object on each line.

`archives.py` looks into zip archives, `file_set.py` joins several files, `candidates.py` joins releases that are not
alike, and `refused.py` names the formats that are not read.
"""
