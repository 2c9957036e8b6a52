"""Forms that differ in their containers."""

import zstandard
from mcap.writer import CompressionType
from support.bags import rows_of, write_mcap, write_ros1, write_sqlite
from support.forms.common import (
    FORMS,
    form,
)


@form
def clean(events, folder):
    return write_mcap(folder / "walk.mcap", rows_of(events))


@form
def mcap_with_lz4_and_any_name(events, folder):
    return write_mcap(folder / "größe #1 ?.dat", rows_of(events), compression=CompressionType.LZ4)


@form
def mcap_without_chunks(events, folder):
    return write_mcap(folder / "walk.mcap", rows_of(events), use_chunking=False)


@form
def mcap_with_the_ros1_profile(events, folder):
    return write_mcap(folder / "walk.mcap", rows_of(events), ros1=True)


@form
def split_in_twelve_with_statics_in_the_first(events, folder):
    rows = rows_of(events)
    for part in range(12):
        write_mcap(
            folder / f"walk_{part}.mcap",
            rows[part * len(rows) // 12 : (part + 1) * len(rows) // 12],
        )
    return folder


@form
def mcap_compressed_as_a_file(events, folder):
    plain = clean(events, folder)
    (folder / "walk.mcap.zstd").write_bytes(zstandard.compress(plain.read_bytes()))
    return folder


@form
def sqlite_given_as_its_metadata(events, folder):
    return write_sqlite(folder / "walk", rows_of(events)) / "metadata.yaml"


@form
def sqlite_without_metadata(events, folder):
    bag = write_sqlite(folder / "walk", rows_of(events))
    (bag / "metadata.yaml").unlink()
    return next(bag.iterdir()).rename(folder / "50% of a walk?.db3")


@form
def sqlite_with_compressed_messages(events, folder):
    return write_sqlite(folder / "walk", rows_of(events), "MESSAGE")


@form
def sqlite_with_compressed_files(events, folder):
    return write_sqlite(folder / "walk", rows_of(events), "FILE")


for _method in (None, "BZ2", "LZ4"):
    FORMS[f"ros1_{_method}".lower()] = lambda events, folder, method=_method: write_ros1(
        folder / "walk.bag", rows_of(events), method
    )
