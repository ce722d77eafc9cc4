"""Regenerates vectors.json: the tokens and embeddings that the reference implementation gives for each test text.

The tokens come from Hugging Face's `tokenizers`, and the embeddings from the model's ONNX export under `onnxruntime`.
Install `huggingface_hub`, `numpy`, `onnxruntime` and `tokenizers` 1.x, and run this script with no arguments.
"""

import importlib
import json
import math
from importlib.metadata import version
from pathlib import Path

TOKENIZER_REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 128
DECIMAL_PLACES = 5
OUTPUT_PATH = Path(__file__).with_name("vectors.json")

# The texts whose embeddings are stored, as well as their tokens.
EMBEDDED_TEXTS = {
    "empty": "",
    "sentence": "Returns the weather forecast for a city, in degrees Celsius.",
    "identifiers": "read_text_file parseHTTPHeader v2.1 https://example.com/a?b=c&d=1",
    "accents": "Crème brûlée à São Paulo, naïve Ångström, Straße, Łódź, İstanbul",
    "chinese": "查询北京到上海的火车票 tickets",
    "emoji": "ship it 🚀 now🎉 👩\u200d💻 ❤\ufe0f",
    "truncation": "the unreadable documentation " * 60,
}
TOKENIZED_TEXTS = {
    "whitespace only": " \t\r\n ",
    "unicode whitespace": "a\u00a0b\u2003c\u3000d\u2028e\u2029f",
    "control characters": "nu\x00ll be\x07ll es\x1bcape de\x7fl ver\x0btical fo\x0crm ne\x85xt",
    "format characters": "zero\u200bwidth soft\u00adhyphen \ufeffmark \u202eoverride re\ufffdplaced pri\ue000vate",
    "decomposed accents": "cafe\u0301 n\u0303 a\u0323\u0302",
    "japanese": "東京のレストランを検索する ガギグ",
    "korean": "서울 날씨 알려줘",
    "rare ideographs": "a\u3400b\uf900c\U00020000d\U0002f800e",
    "greek": "ΟΔΥΣΣΕΥΣ Οδυσσεύς",
    "cyrillic": "Поиск файлов Ёжик йод",
    "arabic and hebrew": "مَرْحَبًا بالعالم שָׁלוֹם",
    "devanagari and thai": "नमस्ते दुनिया สวัสดี",
    "ascii punctuation": "a!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~b",
    "unicode punctuation": "«a» “b” c…d e\u2014f ¿g? h。i、j",
    "symbols": "€5 £10 ±2° a×b ™ ½ x² \ufb01le \uff21\uff22",
    "numbers": "1234567890 3.14159 1e-12 0x7fff 2026-07-28",
    "word of 100 characters": "a" * 100,
    "word of 101 characters": "a" * 101,
    "unknown character inside a word": "snow☃man snowman",
    "continuation prefix": "##ing un##able",
    "special token names": "[CLS] [SEP] [UNK] [MASK] [PAD]",
    "truncation inside a word": "a " * 125 + "unreadable",
}


def compute_sentence_vector(token_vectors: list[list[float]]) -> list[float]:
    """Returns the mean of `token_vectors`, scaled to unit length."""
    sums = [math.fsum(column) for column in zip(*token_vectors, strict=True)]
    length = math.hypot(*sums)
    return [round(value / length, DECIMAL_PLACES) for value in sums]


def main() -> None:
    # These packages are loaded by name, so that the script can be type-checked where they are not installed.
    hub = importlib.import_module("huggingface_hub")
    numpy = importlib.import_module("numpy")
    onnxruntime = importlib.import_module("onnxruntime")
    tokenizers = importlib.import_module("tokenizers")

    tokenizer = tokenizers.Tokenizer.from_file(hub.hf_hub_download(TOKENIZER_REPOSITORY, "tokenizer.json"))
    tokenizer.padding = None
    tokenizer.truncation = tokenizers.Truncation(max_length=MAX_TOKENS)
    compiled = tokenizer.compile()
    session = onnxruntime.InferenceSession(hub.hf_hub_download(ONNX_REPOSITORY, "onnx/model.onnx"))

    lines = []
    for name, text in (EMBEDDED_TEXTS | TOKENIZED_TEXTS).items():
        # A tool description is untrusted, so `[SEP]` in it is encoded as ordinary text and not as a special token.
        encoding = compiled.encode(text, encode_special_tokens=True)
        pieces = [compiled.id_to_token(token_id) for token_id in encoding.ids]
        case: dict[str, object] = {"name": name, "text": text, "pieces": pieces, "ids": encoding.ids}
        if name in EMBEDDED_TEXTS:
            inputs = {
                "input_ids": numpy.array([encoding.ids], dtype="int64"),
                "attention_mask": numpy.array([encoding.attention_mask], dtype="int64"),
                "token_type_ids": numpy.array([encoding.type_ids], dtype="int64"),
            }
            (states,) = session.run(["last_hidden_state"], inputs)
            case["embedding"] = compute_sentence_vector(states[0].tolist())
        lines.append(json.dumps(case, separators=(",", ":")))

    generator = json.dumps(f"tokenizers {version('tokenizers')}, onnxruntime {version('onnxruntime')}")
    cases = ",\n".join(lines)
    OUTPUT_PATH.write_text(f'{{"generator":{generator},"cases":[\n{cases}\n]}}\n', encoding="utf-8")


if __name__ == "__main__":
    main()
