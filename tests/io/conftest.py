import gzip

import pytest


@pytest.fixture
def save(tmp_path):
    def write(text, name="data.csv"):
        data = text.encode() if isinstance(text, str) else text
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return write
