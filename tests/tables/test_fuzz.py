"""However a text file is mangled, the outcome is a result or an InputError."""

import json
import random

import pytest

import fastscore as fs
from tests.helpers import KEYS
from tests.tables.support import LONG, RELEASE, TRUTH, long, save

DATED = long(TRUTH).write_csv().replace(",1,", ",13/01/2019,").replace(",2,", ",2019-02-01T10:00:00+01:00,")
SEEDS = [
    (TRUTH.write_csv(), KEYS),
    (TRUTH.write_csv(separator=";", quote_style="always"), KEYS),
    (long(TRUTH).write_csv(separator="\t"), LONG),
    (TRUTH.write_csv(include_header=False), KEYS | {"truth_columns": TRUTH.columns, "release_columns": TRUTH.columns}),
    (DATED, LONG | {"time_unit": "month"}),
    (TRUTH.write_ndjson(), KEYS),
]
SPLINTERS = [
    *(bytes([byte]) for byte in b",;\t|\"'\n\r #.-+e09{}[]:\\\0\x1e\x1f\x81\xc3\xff"),
    *(
        text.encode()
        for text in ["\ufeff", "\u00a0", "٣", '""', "NA", "inf", "1e999", "1e+999", "9" * 40, "area", "\n\n"]
    ),
]


def mangle(data, random):
    for _ in range(random.randint(1, 4)):
        start = random.randrange(len(data) + 1)
        end = start + random.choice([0, 0, 1, 1, 5, 30, len(data)])
        filling = random.choice([b"", data[start:end] * 2, *random.sample(SPLINTERS, 4)])
        data = data[:start] + filling + data[end:] if random.random() < 0.9 else data.replace(data[start:end], filling)
    return data


@pytest.mark.parametrize("seed", range(len(SEEDS)))
def test_mangled_text(tmp_path, seed):
    text, options = SEEDS[seed]
    generator, outcomes = random.Random(seed), set()
    for _ in range(30):
        data = mangle(text.encode(), generator)
        path = save(tmp_path / "truth.txt", data)
        try:
            result = fs.score(path, RELEASE if options is KEYS else path, **options)
        except fs.InputError:
            outcomes.add("refused")
        except BaseException as error:
            error.add_note(repr(data))
            raise
        else:
            assert 0 <= result.score <= 1, data
            assert json.dumps(result.summary, allow_nan=False), data
            outcomes.add("scored")
    assert outcomes == {"refused", "scored"}
