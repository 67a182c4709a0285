"""Write the expected results of BPE and Unigram, from Hugging Face `tokenizers` 0.23.

Usage: python reference/subword_fixtures.py
"""

import json
import random
import struct
from functools import partial
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizer_fixtures import (
    SCRIPTS,
    Json,
    added,
    digest,
    expectations,
    group_digests,
    ids,
    kind,
    sweep,
    template,
    words,
    write,
)
from tokenizers import Tokenizer, pre_tokenizers

OUT = Path(__file__).parent.parent / "tokenizer/testdata"
MODELS = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "FacebookAI/xlm-roberta-base",
    "google-t5/t5-small",
]
PROSE = (
    "The tokenizer splits unfamiliar words, like Kubernetes, into 1234567 pieces. "
    "Съешь же ещё этих мягких французских булок. 今天的天气很好，我们一起去公园散步吧。 "
    "नमस्ते दुनिया क्षत्रिय مرحبا بالعالم สวัสดีชาวโลก 안녕하세요 こんにちは Cửa Việt "
    "parseHTTPResponse(x[i]); https://example.com/a 😶‍🌫️ 🇫🇷 ½ ３ ǅ ʰ e\u0301 ﬁ"
)
FRAGMENTS = [
    *PROSE.split(), *"aaabbeeABT   \n\n\r\t/'.!1\u00a0\u0085\u3000\u0301▁é中",
    "'s", "'S", "'ſ", "'LL", "'re", "'Ve", "  ", "\r\n", "....", "<s>", "</s>", "<tool>",
]  # fmt: skip
SPECIALS = ["<unk>", "<s>", "</s>"]
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|"
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
TEKKEN = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|"
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|"
    r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def random_texts() -> list[str]:
    """Return seeded texts of fragments, with a few characters of any script."""
    rng = random.Random(2)

    def piece() -> str:
        if rng.random() < 0.1:
            return chr(rng.randint(*rng.choice(SCRIPTS)))
        return rng.choice(FRAGMENTS)

    return ["".join(piece() for _ in range(rng.randint(1, 14))) for _ in range(400)]


def megabyte(texts: list[str]) -> str:
    """Join pieces of texts, in an order that the Go test repeats."""
    parts, size, state = [], 0, 1
    while size < 1 << 20:
        state = state * 48271 % (2**31 - 1)
        text = texts[state % len(texts)]
        parts.append(text[state // len(texts) % len(text) :][:12])
        size += len(parts[-1].encode())
    return "".join(parts)


def bpe(alphabet: list[str], seeds: str, **fields: object) -> Json:
    """Return a model with random merges of the seed characters, not in order of use."""
    rng = random.Random(3)
    pool = list(seeds)
    merges: list[list[str]] = []
    while len(merges) < 150:
        left, right = rng.choice(pool), rng.choice(seeds)
        left, right = rng.choice([(left, right), (right, left)])
        crosses = "▁" in (left + right).lstrip("▁")
        if [left, right] not in merges and len(left + right) < 5 and not crosses:
            merges.append([left, right])
            pool.append(left + right)
    rng.shuffle(merges)
    tokens = dict.fromkeys([*SPECIALS, *alphabet, *pool, "The", "words"])
    vocab = {token: i for i, token in enumerate(tokens)}
    return kind("BPE", vocab=vocab, merges=merges, **fields)


def unigram(extra: list[str], **fields: object) -> Json:
    """Return a model whose scores are float32 values, as SentencePiece's are."""
    rng = random.Random(4)
    pieces = [*"▁abeAB.é中", "aa", "ab", "▁a", "..", "...", "The", "ke", "<s", *extra]
    scores = [struct.unpack("f", struct.pack("f", -9 * rng.random())) for _ in pieces]
    vocab = [[token, 0.0] for token in SPECIALS]
    vocab += [[piece, score] for piece, (score,) in zip(pieces, scores, strict=True)]
    return kind("Unigram", unk_id=0, vocab=vocab, **fields)


def byte_level(prefix: bool = False, regex: bool = True) -> Json:
    """Return a ByteLevel component."""
    return kind("ByteLevel", add_prefix_space=prefix, trim_offsets=True, use_regex=regex)


def split(pattern: str) -> Json:
    """Return the pre-tokenizer of a model with its own pattern."""
    first = kind("Split", pattern={"Regex": pattern}, behavior="Isolated", invert=False)
    return kind("Sequence", pretokenizers=[first, byte_level(regex=False)])


def metaspace(scheme: str, splits: bool) -> Json:
    """Return a Metaspace component."""
    return kind("Metaspace", replacement="▁", prepend_scheme=scheme, split=splits)


def replace(old: str, new: str, how: str = "String") -> Json:
    """Return a Replace component."""
    return kind("Replace", pattern={how: old}, content=new)


BYTES = [f"<0x{b:02X}>" for b in range(256)]
BYTE_MODEL = bpe(sorted(pre_tokenizers.ByteLevel.alphabet()), "aabeĠĠĊ.'s1")
COMMON: Json = {
    "added_tokens": [added(t, "special") for t in SPECIALS] + [added("<tool>")],
    "normalizer": None,
    "pre_tokenizer": None,
    "post_processor": None,
}
GPT2 = COMMON | {
    "model": BYTE_MODEL,
    "pre_tokenizer": byte_level(),
    "decoder": byte_level(),
}
PIECES = COMMON | {
    "model": bpe(BYTES, "aabe▁▁.é中", unk_token="<unk>", byte_fallback=True),
    "decoder": kind(
        "Sequence",
        decoders=[
            replace("▁", " "),
            kind("ByteFallback"),
            kind("Fuse"),
            kind("Strip", content=" ", start=1, stop=0),
        ],
    ),
}
MARKED = {
    "pre_tokenizer": metaspace("always", True),
    "decoder": metaspace("always", True),
}
BEGIN = template("[CLS]", "A")
BEGIN["special_tokens"] = {"[CLS]": {"id": "[CLS]", "ids": [1], "tokens": ["<s>"]}}
VARIANTS: dict[str, Json] = {
    "GPT-2": GPT2,
    "SmolLM2": GPT2 | {
        "pre_tokenizer": kind(
            "Sequence",
            pretokenizers=[kind("Digits", individual_digits=True), byte_level()],
        )
    },
    "Llama 3": GPT2 | {
        "model": BYTE_MODEL | {"ignore_merges": True},
        "pre_tokenizer": split(LLAMA3),
        "post_processor": kind("Sequence", processors=[byte_level(), BEGIN]),
    },
    "Qwen2": GPT2 | {
        "normalizer": kind("NFC"),
        "pre_tokenizer": split(LLAMA3.replace("{1,3}", "")),
    },
    "Tekken": GPT2 | {
        "model": BYTE_MODEL | {"ignore_merges": True},
        "pre_tokenizer": split(TEKKEN),
    },
    "Llama 2": PIECES | {
        "normalizer": kind(
            "Sequence", normalizers=[kind("Prepend", prepend="▁"), replace(" ", "▁")]
        ),
        "post_processor": BEGIN,
    },
    "Mistral": PIECES | {"pre_tokenizer": metaspace("first", False)},
    "prefix space": GPT2 | {
        "pre_tokenizer": kind(
            "Sequence",
            pretokenizers=[kind("Digits", individual_digits=False), byte_level(True)],
        )
    },
    "fused unknowns": COMMON | MARKED | {
        "model": bpe([], "aabe▁.", unk_token="<unk>", fuse_unk=True)
    },
    "Unigram": COMMON | MARKED | {"model": unigram([])},
    "Unigram with bytes": PIECES | {
        "model": unigram(BYTES, byte_fallback=True),
        "normalizer": kind(
            "Sequence",
            normalizers=[
                kind("Strip", strip_left=False, strip_right=True),
                replace(" {2,}", "▁", "Regex"),
            ],
        ),
        "pre_tokenizer": metaspace("never", True),
    },
}  # fmt: skip


def variant(name: str, texts: list[str]) -> Json:
    """Return the case for a small tokenizer."""
    tok = Tokenizer.from_str(json.dumps(VARIANTS[name]))
    case: Json = {"name": name, "sections": VARIANTS[name]} | expectations(tok, texts)
    if tok.pre_tokenizer:
        case["digests"]["words"] = group_digests(partial(words, tok), texts)
    return case | {"ids": []}


def model(name: str, texts: list[str]) -> Json:
    """Return the case for a published tokenizer."""
    tok = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    case: Json = {"name": name} | expectations(tok, texts) | {"ids": []}
    case["megabyte"] = digest([ids(tok, megabyte(texts))])
    if "SmolLM2" in name:
        case["sweep"] = sweep(partial(ids, tok))
    return case


def main() -> None:
    """Write the fixtures."""
    texts = random_texts()
    write(OUT / "subword_texts.json", texts)
    write(OUT / "subword_variants.json", (variant(name, texts) for name in VARIANTS))
    write(OUT / "subword_models.json", (model(name, texts) for name in MODELS))


if __name__ == "__main__":
    main()
