"""Cut spaCy's English word vectors down to words.bin, whose layout lexicon.go describes.

    micromamba create -y -p ENV -c conda-forge numpy msgpack-python
    micromamba create -y -p MODEL -c conda-forge --no-deps spacy-model-en_core_web_lg=3.8.0
    ENV/bin/python generate.py MODEL/en_core_web_lg/en_core_web_lg-3.8.0 words.bin
"""

import argparse
import json
from pathlib import Path

import msgpack
import numpy as np
from numpy.typing import NDArray

WORDS = 85_000
DIMENSIONS = 128
SLOTS = 1 << 17
# The length of a word of full weight: the most at which hardly any byte is clipped.
FULL_LENGTH = 400
# The word of this rank in frequency has half the weight of a rare one.
HALF_WEIGHT_RANK = 400
MASK = (1 << 64) - 1


def spacy_key(text: str) -> int:
    """Return MurmurHash64A with seed 1, by which spaCy names a string."""
    data, factor = text.encode(), 0xC6A4A7935BD1E995
    state, whole = 1 ^ (len(data) * factor & MASK), len(data) // 8 * 8
    for at in range(0, whole, 8):
        block = int.from_bytes(data[at : at + 8], "little") * factor & MASK
        state = (state ^ ((block ^ block >> 47) * factor & MASK)) * factor & MASK
    if data[whole:]:
        state = (state ^ int.from_bytes(data[whole:], "little")) * factor & MASK
    state = (state ^ state >> 47) * factor & MASK
    return state ^ state >> 47


def word_hash(word: str) -> int:
    """Return the 64-bit FNV-1a hash, by which lexicon.go finds a word."""
    state = 0xCBF29CE484222325
    for byte in word.encode():
        state = (state ^ byte) * 0x100000001B3 & MASK
    return state


def common_words(vocab: Path) -> dict[str, int]:
    """Map the commonest words, in order, to their rows. The model lists its keys by frequency."""
    texts = {spacy_key(text): text for text in json.loads((vocab / "strings.json").read_bytes())}
    rows: dict[int, int] = msgpack.unpackb((vocab / "key2row").read_bytes(), strict_map_key=False)
    words: dict[str, int] = {}
    for key, row in rows.items():
        word = texts.get(key, "").lower()
        if word.isascii() and word.isalpha() and len(words) < WORDS:
            words.setdefault(word, rows.get(spacy_key(word), row))
    return words


def unit(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def reduce(vectors: NDArray[np.float64]) -> NDArray[np.int8]:
    """Centre and whiten vectors that are in order of frequency, and weight them by rarity."""
    rank = np.arange(1, len(vectors) + 1)
    weight = rank / (rank + HALF_WEIGHT_RANK)
    share = weight / rank  # A word's part in the sum of a text, by Zipf's law.
    share /= share.sum()
    centred = unit(vectors) - share @ unit(vectors)
    variances, axes = np.linalg.eigh((centred.T * share) @ centred)
    variances, axes = variances[::-1][:DIMENSIONS], axes[:, ::-1][:, :DIMENSIONS]
    axes = axes * np.sign(axes.sum(axis=0))  # An axis's sign would depend on the LAPACK build.
    scaled = unit(centred @ axes / np.sqrt(variances)) * weight[:, None] * FULL_LENGTH
    return np.rint(scaled).clip(-127, 127).astype(np.int8)


def table(words: list[str]) -> bytes:
    slots = np.zeros((SLOTS, 2), dtype="<u4")
    for number, word in enumerate(words, start=1):
        at = word_hash(word) % SLOTS
        while slots[at, 1]:
            at = (at + 1) % SLOTS
        slots[at] = word_hash(word) >> 32, number
    return slots.tobytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path, help="the model's folder, which holds vocab/")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    words = common_words(arguments.model / "vocab")
    vectors = np.load(arguments.model / "vocab" / "vectors", mmap_mode="r")[list(words.values())]
    rows = reduce(vectors.astype(np.float64)).view(np.uint8) ^ 0x80
    arguments.output.write_bytes(table(list(words)) + rows.tobytes())


if __name__ == "__main__":
    main()
