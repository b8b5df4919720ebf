"""Rewrites a profile as another program might write it, with only what the format fixes."""

import h5py
import numpy as np

ATTRIBUTES = ["format", "schema_version", "complete", "command", "mpi_library", "started"]
SPREAD = "min max mean stddev min_rank max_rank"
COLUMNS = {
    "nodes": "host topology clock_error_ns",
    "ranks": "rank node pid wall_ns mpi_ns max_rss_bytes finalized last_site",
    "threads": "rank thread tid name cpuset pu core numa package cpu_ns",
    "sites": "function module offset symbol file line",
    "calls": "rank thread site count total_ns min_ns max_ns bytes_sent bytes_received",
    "messages": "src dst count bytes",
    "events": "name unit counted reason",
    "counters": "rank thread event total in_mpi in_compute mixed enabled_ns running_ns",
    "regions": "rank thread name parent count total_ns mpi_ns",
    "summary/counters": f"event sum {SPREAD}",
    "summary/calls": f"site count total_ns {SPREAD}",
    "trace/calls": "rank thread site start_ns duration_ns comm peer tag bytes repeats",
    "trace/counters": "rank thread event time_ns value",
    "trace/index": "rank thread first_row rows",
    "diagnostics": "rank code message",
}
# The tables that others refer to by row number keep their order.
ORDERED = {"nodes", "sites", "events", "regions", "trace/calls"}
STYLES = ["wide", "narrow", "big-endian"]


def stored_type(name, values, style):
    if values.dtype.kind == "O":
        longest = max([1, *map(len, values)])
        texts = {"wide": h5py.string_dtype("ascii"), "narrow": f"S{longest}"}
        return texts.get(style, h5py.string_dtype("utf-8", 5000))
    if values.dtype.kind == "f" or style != "narrow":
        return (">" if style == "big-endian" else "<") + values.dtype.kind + "8"
    if name in ("finalized", "counted"):
        return bool
    low, high = (int(values.min()), int(values.max())) if len(values) else (0, 0)
    return np.min_scalar_type(min(low, -high - 1) if low < 0 else high)


def fixed_only(source, style="wide", without=()):
    """Returns the path of a copy. Except in the wide style, rows are shuffled where they may be."""
    target, random = source.with_name(f"{style}.h5"), np.random.default_rng(1)
    with h5py.File(source) as old, h5py.File(target, "w") as new:
        for name in ATTRIBUTES:
            value = old.attrs[name]
            fixed = style == "narrow" and isinstance(value, str)
            new.attrs[name] = np.bytes_(value.encode()) if fixed else value
        for table in sorted(COLUMNS.keys() - set(without)):
            rows, names = old[table][:], COLUMNS[table].split()
            if style != "wide" and table not in ORDERED:
                rows = rows[random.permutation(len(rows))]
            copy = np.zeros(len(rows), [(n, stored_type(n, rows[n], style)) for n in names])
            for name in names:
                copy[name] = rows[name]
            new[table] = copy
    return target
