"""Fetch a text file from a server, and say where such files are kept."""

from pathlib import Path

from isal import igzip
from tqdm import tqdm

from transnet._utils.files import GZIP, CutShortError, lines, replacing
from transnet._utils.machine import is_watched

# A firewall may drop requests without an answer, and must not keep the user waiting for long.
_SECONDS_OF_SILENCE, _LONGEST_PAUSE = 20, 60
_RETRIES = 3
# The answers of a server that is busy, or restarting.
_PASSING_FAULTS = (408, 429, 500, 502, 503, 504)
_CHUNK_BYTES = 2**18


def user_cache() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("transnet")


def download(url: str, path: Path, start: str, retries: int = _RETRIES) -> None:
    """The file appears only if it is whole and begins with `start`."""
    from requests.exceptions import ChunkedEncodingError

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with replacing(path) as draft:
            _save(url, draft)
            text = lines(draft)
            # No checksums are at hand, but reading a gzipped file to its end checks the one inside it.
            first, n_further = next(text, ""), sum(1 for _ in text)
            if not (first.startswith(start) and n_further):
                raise ValueError(f"{url} starts with {first[:40]!r}.")
    except (ChunkedEncodingError, CutShortError):  # urllib3 retries only until the content starts
        if not retries:
            raise
        download(url, path, start, retries - 1)


def _save(url: str, path: Path) -> None:
    from requests import Session, adapters
    from urllib3 import Retry

    retry = Retry(
        _RETRIES,
        connect=1,
        backoff_factor=1,
        status_forcelist=_PASSING_FAULTS,
        raise_on_status=False,
        retry_after_max=_LONGEST_PAUSE,
    )
    with Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, adapters.HTTPAdapter(max_retries=retry))
        with session.get(url, stream=True, timeout=_SECONDS_OF_SILENCE) as response:
            response.raise_for_status()
            chunks, size = response.iter_content(_CHUNK_BYTES), int(response.headers.get("content-length", 0))
            first = next(chunks, b"")
            # A server may declare the file's own gzip as the encoding, and it then arrives unpacked.
            opener = igzip.open if path.suffix == ".gz" and not first.startswith(GZIP) else open
            with (
                opener(path, "wb") as file,
                tqdm(total=size, unit="B", unit_scale=True, disable=not is_watched()) as bar,
            ):
                bar.update(file.write(first))
                for chunk in chunks:
                    bar.update(file.write(chunk))


def cause(error: Exception) -> str:
    """Why a download failed, in a few words, where the libraries give a paragraph."""
    from requests import exceptions

    if isinstance(error, exceptions.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} ({error.response.reason})"
    if isinstance(error, exceptions.SSLError):
        return "the server's certificate could not be verified"
    if isinstance(error, exceptions.ConnectionError | exceptions.Timeout):
        return "there is no connection to the server"
    if isinstance(error, exceptions.ChunkedEncodingError | CutShortError):
        return "the download was cut off"
    if isinstance(error, OSError):
        return str(error).rstrip(".")
    return "the server sent something else, such as a login page or a damaged file"
