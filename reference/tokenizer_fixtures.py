"""Write the tokenizer's expected results, as Hugging Face `tokenizers` 0.23 gives them.

Usage: python reference/tokenizer_fixtures.py [--random N] [--out DIR]

For a longer comparison than the committed one, write more random texts elsewhere and run
`WEFT_TEST_MODELS=1 go test ./tokenizer -fixtures DIR`.
"""

import argparse
import json
import random
import string
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

Json = dict[str, Any]

BLOCK = 0x8000  # Code points in one digest.
GROUP = 50  # Random texts in one digest.
MAX_TOKENS = 8
MODELS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "intfloat/e5-small-v2",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
]
TEXTS = [
    "",
    " \t\r\n",
    "Hello, World! unaffable hellos",
    "i do not know, it's new york.",
    "Caf\u00e9 cafe\u0301 \u0130stanbul \u039f\u0394\u039f\u03a3 \ufb01\u2460",
    "\u4e2d\u6587a\ud55c\uae00 \u1112\u1161\u11ab \U0001f600",
    "\ufeffhel\x00lo\u200b wor\ufffdld\x0ba\x85b\u00a0c",
    "[CLS]a[MASK] [mask] [SEP",
    "a <l> b <r>  c<lr> <l><r> \u3000<lr>\u3000",
    "cat cats _cat cat_ (Cat) \u00e9cat dog dogs DOG",
    "NEW  York New\nYork newer CAF\u00c9S",
    "a" * 12 + " " + "a" * 13 + " " + "\u00df" * 12,
    "a" + "\u0301\u0323" * 20 + " <\u0338 e\x01\u0301 \U00010041\u0300",
]
SCRIPTS = [
    (0x00, 0x7F), (0x80, 0x24F), (0x300, 0x36F), (0x370, 0x52F), (0x590, 0x6FF),
    (0x900, 0xDFF), (0xE00, 0xFFF), (0x1100, 0x11FF), (0x1AB0, 0x1DFF), (0x1E00, 0x1FFF),
    (0x2000, 0x24FF), (0x3000, 0x33FF), (0x4E00, 0x4EFF), (0xAC00, 0xD7FF), (0xF900, 0xFFFF),
    (0x10000, 0x11FFF), (0x1D100, 0x1D7FF), (0x1F300, 0x1FAFF), (0xE000, 0x10FFFF),
]  # fmt: skip
WORDS = ["hello", "world", "un", "##aff", "##able", "new", "york", "cat", "do", "not", "'s"]
LETTERS = (
    string.ascii_letters + string.digits + string.punctuation
    + "\u00e9\u00c9\u00df\u1ea1\u0301\u0307\u0323\u0338\u226e\u039f\u0394\u03a3\u03bf\u03b4"
    + "\u03c3\u03c2\u4e2d\u6587\ud55c\uae00\u1112\u1161\u11ab\ufb01\U0001f600"
)  # fmt: skip
SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
VOCAB = SPECIALS + WORDS + [p + c for c in LETTERS for p in ("", "##")]


def added(content: str, *flags: str) -> Json:
    """Return an added token. Its id is wrong on purpose: loaders assign their own."""
    names = ("single_word", "lstrip", "rstrip", "normalized", "special")
    return {"id": 0, "content": content} | {name: name in flags for name in names}


def kind(name: str, **fields: object) -> Json:
    """Return a component."""
    return {"type": name} | fields


def sequence(*names: str) -> Json:
    """Return a Sequence of normalizers that have no settings."""
    return kind("Sequence", normalizers=[kind(name) for name in names])


def bert(clean: bool, chinese: bool, strip: bool | None, lower: bool) -> Json:
    """Return a BertNormalizer."""
    return kind(
        "BertNormalizer",
        clean_text=clean,
        handle_chinese_chars=chinese,
        strip_accents=strip,
        lowercase=lower,
    )


def template(*pieces: str) -> Json:
    """Return a TemplateProcessing. The piece "two" stands for two ids."""
    single = [{"Sequence" if p == "A" else "SpecialToken": {"id": p, "type_id": 0}} for p in pieces]
    own = {"[CLS]": [2], "[SEP]": [3], "two": [4, 3]}
    specials = {k: {"id": k, "ids": v, "tokens": [VOCAB[i] for i in v]} for k, v in own.items()}
    return kind("TemplateProcessing", single=single, pair=single, special_tokens=specials)


BASE: Json = {
    "version": "1.0",
    "added_tokens": [added(token, "special") for token in SPECIALS],
    "normalizer": bert(True, True, None, True),
    "pre_tokenizer": kind("BertPreTokenizer"),
    "post_processor": template("[CLS]", "A", "[SEP]"),
    "decoder": kind("WordPiece", prefix="##", cleanup=True),
    "model": {
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 12,
        "vocab": {token: i for i, token in enumerate(VOCAB)},
    },
}
ADDED = BASE["added_tokens"] + [
    added("<l>", "lstrip"),
    added("<r>", "rstrip", "special"),
    added("<lr>", "lstrip", "rstrip", "normalized"),
    added("cat", "single_word", "normalized"),
    added("dog", "single_word"),
    added("\t"),
    added("new", "normalized"),
    added("New York", "normalized"),
    added("Caf\u00e9s", "normalized", "special"),
]
ENDS = {"cls": ["[CLS]", 2], "sep": ["[SEP]", 3]}

# Each variant replaces sections of BASE. Every code point is swept through those in SWEPT.
SWEPT: dict[str, Json] = {
    "uncased": {},
    "cased": {"normalizer": bert(True, True, None, False)},
    "Whitespace": {
        "normalizer": kind("Lowercase"),
        "pre_tokenizer": kind("Whitespace"),
    },
    "WhitespaceSplit": {
        "normalizer": kind("StripAccents"),
        "pre_tokenizer": kind("WhitespaceSplit"),
    },
} | {form: {"normalizer": kind(form)} for form in ("NFD", "NFC", "NFKD", "NFKC")}
VARIANTS: dict[str, Json] = SWEPT | {
    "accents kept": {"normalizer": bert(True, False, False, True)},
    "accents stripped only": {"normalizer": bert(False, False, True, False)},
    "ideographs only": {"normalizer": bert(False, True, None, False)},
    "Sequence": {"normalizer": sequence("NFKD", "Lowercase", "StripAccents", "NFC")},
    "added tokens": {"added_tokens": ADDED},
    "added tokens alone": {
        "added_tokens": ADDED,
        "normalizer": None,
        "pre_tokenizer": None,
        "post_processor": None,
        "decoder": None,
    },
    "BertProcessing": {
        "post_processor": kind("BertProcessing", **ENDS),
        "decoder": kind("WordPiece", prefix="##", cleanup=False),
    },
    "RobertaProcessing": {
        "post_processor": kind("RobertaProcessing", trim_offsets=True, add_prefix_space=False, **ENDS)
    },
    "long template": {"post_processor": template("two", "[CLS]", "A", "two")},
}


def random_texts(count: int) -> list[str]:
    """Return seeded texts that mix scripts, marks, spaces and added tokens."""
    rng = random.Random(1)
    known = WORDS + [token["content"] for token in ADDED]

    def piece() -> str:
        low, high = rng.choice(SCRIPTS)
        script = "".join(chr(rng.randint(low, high)) for _ in range(rng.randint(1, 3)))
        letters = "".join(rng.choices(LETTERS[-40:] + "aeAE", k=rng.randint(1, 3)))
        return rng.choice([script, script, letters, rng.choice(known), rng.choice("   \n\t")])

    return ["".join(piece() for _ in range(rng.randint(1, 24))) for _ in range(count)]


def digest(lines: Iterable[str]) -> int:
    """Return the CRC-32 of lines, each ended by a newline."""
    return zlib.crc32("".join(line + "\n" for line in lines).encode())


def group_digests(describe: Callable[[str], str], texts: list[str]) -> list[int]:
    """Digest what describe says of each group of texts."""
    return [digest(map(describe, texts[i : i + GROUP])) for i in range(0, len(texts), GROUP)]


def sweep(describe: Callable[[str], str]) -> list[int]:
    """Digest what describe says of each block of code points, alone and between letters."""
    digests = []
    for first in range(0, 0x110000, BLOCK):
        block = (chr(p) for p in range(first, first + BLOCK) if not 0xD800 <= p < 0xE000)
        digests.append(digest([describe("".join(f"{c} a{c}b " for c in block))]))
    return digests


def ids(tok: Tokenizer, text: str, special: bool = True) -> str:
    """Return the ids of text as Go prints a slice."""
    encoding = tok.encode_batch_fast([text], add_special_tokens=special)[0]
    return "[" + " ".join(map(str, encoding.ids)) + "]"


def words(tok: Tokenizer, text: str) -> str:
    """Return the normalised text and its words, which a small vocabulary would hide."""
    normal = tok.normalizer.normalize_str(text) if tok.normalizer else text
    return "\n".join([normal] + [word for word, _ in tok.pre_tokenizer.pre_tokenize_str(normal)])


def expectations(tok: Tokenizer, texts: list[str]) -> Json:
    """Return the ids of TEXTS, and digests of each way of encoding and decoding texts."""
    tok.no_padding()
    tok.no_truncation()
    short = Tokenizer.from_str(tok.to_str())
    short.enable_truncation(MAX_TOKENS)
    ways: dict[str, Callable[[str], str]] = {
        "ids": lambda text: ids(tok, text),
        "no special": lambda text: ids(tok, text, False),
        "truncated": lambda text: ids(short, text),
        "decoded": lambda text: tok.decode(tok.encode(text).ids),
        "decoded with special": lambda text: tok.decode(tok.encode(text).ids, False),
    }
    if tok.normalizer and tok.pre_tokenizer:
        ways["words"] = lambda text: words(tok, text)
    return {
        "size": tok.get_vocab_size(),
        "ids": [ids(tok, text) for text in TEXTS],
        "digests": {way: group_digests(f, texts) for way, f in ways.items()},
    }


def variant(name: str, texts: list[str]) -> Json:
    """Return the case for a variant of the small tokenizer."""
    tok = Tokenizer.from_str(json.dumps(BASE | VARIANTS[name]))
    case = {"name": name, "sections": VARIANTS[name]} | expectations(tok, texts)
    if name in SWEPT:
        case["sweep"] = sweep(lambda text: words(tok, text))
    return case


def model(name: str, texts: list[str]) -> Json:
    """Return the case for a published tokenizer."""
    tok = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    return {"name": name} | expectations(tok, texts) | {"sweep": sweep(lambda t: ids(tok, t))}


def write(path: Path, items: Iterable[object]) -> None:
    """Write a JSON array, one item a line."""
    path.write_text("[\n" + ",\n".join(json.dumps(item) for item in items) + "\n]\n")


def main() -> None:
    """Write the fixtures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random", type=int, default=300, help="number of random texts")
    default = Path(__file__).parent.parent / "tokenizer/testdata"
    parser.add_argument("--out", type=Path, default=default)
    args = parser.parse_args()
    texts = TEXTS + random_texts(args.random)
    args.out.mkdir(exist_ok=True)
    (args.out / "tokenizer.json").write_text(json.dumps(BASE) + "\n")
    write(args.out / "texts.json", texts)
    write(args.out / "variants.json", (variant(name, texts) for name in VARIANTS))
    write(args.out / "models.json", (model(name, texts) for name in MODELS))


if __name__ == "__main__":
    main()
