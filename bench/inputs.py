"""Seeded inputs: catalogues and results that vary as real ones do, and the directories that `data_server.py` serves."""

import json
import random
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

PAGE_SIZE = 500
VERBS = "get list search create update delete move export import merge archive assign send sync count watch".split()
NOUNS = """issue file branch invoice customer order message channel calendar event contact ticket page table row bucket
    image deployment cluster secret alert metric trace build release comment label project user team payment refund
    shipment product review document folder query dashboard webhook""".split()
SYLLABLES = "ba con de fi gra hu in jo ka le mis no or pre qui ro sta tu ver wo ex yl zen tion ing er al".split()
INVENTED_WORDS = ["".join(random.Random(seed).choices(SYLLABLES, k=2 + seed % 3)) for seed in range(6_000)]
WORDS = "the a of to and for with by in that".split() + NOUNS + VERBS + INVENTED_WORDS
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
SPECIAL_TEXTS = [
    '"quoted"',
    "C:\\temp\\new",
    "\n",
    "\n\t",
    "naïve café",
    "日本語",
    "🙂",
    "<b>&amp;</b>",
    "50%",
    "a/b?c=%20d",
]
PATTERNS = ["^[a-z0-9-]+$", r"^\d{4}-\d{2}-\d{2}$", "^[A-Z]{2,5}-[0-9]+$", "^[0-9a-f]{7,40}$"]

Json = dict[str, Any]


def generate_words(rng: random.Random, minimum: int, maximum: int) -> str:
    return " ".join(rng.choices(WORDS, cum_weights=ZIPF, k=rng.randint(minimum, maximum)))


def generate_text(rng: random.Random, phrase_count: int) -> str:
    """Returns text with characters that JSON, XML or HTML must escape."""
    return " ".join(f"{generate_words(rng, 3, 12)} {rng.choice(SPECIAL_TEXTS)}" for _ in range(phrase_count))


def generate_value_schema(rng: random.Random, depth: int) -> Json:
    leaves: list[Json] = [
        {"type": "string"},
        {"type": "string", "minLength": 1, "maxLength": rng.choice([64, 255, 4096])},
        {"type": "string", "format": rng.choice(["date-time", "uri", "email", "uuid"])},
        {"type": "string", "pattern": rng.choice(PATTERNS)},
        {"type": "string", "enum": rng.sample(NOUNS, rng.randint(2, 8))},
        {"type": "integer", "minimum": 1, "maximum": rng.choice([50, 100, 1000]), "default": 20},
        {"type": "number"},
        {"type": "boolean", "default": False},
        {"anyOf": [{"type": "string"}, {"type": "null"}]},
    ]
    schema = rng.choice(leaves)
    if depth and rng.random() < 0.2:
        inner = generate_object_schema(rng, depth - 1) if rng.random() < 0.6 else schema
        schema = {"type": "array", "items": inner} if rng.random() < 0.6 else inner
    return schema | {"description": generate_words(rng, 3, 14)}


def generate_object_schema(rng: random.Random, depth: int) -> Json:
    names = [f"{noun}_{rng.choice(['id', 'name', 'filter', 'limit'])}" for noun in rng.sample(NOUNS, rng.randint(1, 6))]
    properties = {name: generate_value_schema(rng, depth) for name in names}
    return {"type": "object", "properties": properties, "required": names[: rng.randint(0, 2)]}


def generate_tool(rng: random.Random, number: int) -> Json:
    verb, noun, schema = rng.choice(VERBS), rng.choice(NOUNS), generate_object_schema(rng, 2)
    if rng.random() < 0.15:
        schema["properties"]["options"] = {"$ref": "#/$defs/options"}
        schema["$defs"] = {"options": generate_object_schema(rng, 1)}
    descriptor: Json = {
        "name": f"{verb}_{noun}_{rng.choice(INVENTED_WORDS)}{number}",
        "description": f"{verb.title()} {noun} {generate_text(rng, rng.choice([1, 1, 2, 3, 10]))}",
        "inputSchema": schema,
        "annotations": {"readOnlyHint": verb in ("get", "list", "search", "count")},
    }
    return descriptor | (
        {"outputSchema": generate_object_schema(rng, 1) | {"required": []}} if rng.random() < 0.3 else {}
    )


def generate_tools(count: int, seed: int = 0) -> list[Json]:
    rng = random.Random(seed)
    return [generate_tool(rng, number) for number in range(count)]


def build_simple_tool(name: str, **properties: Json) -> Json:
    schema = {"type": "object", "properties": properties}
    return {"name": name, "description": f"Gives {name}.", "inputSchema": schema, "annotations": {"readOnlyHint": True}}


def encode_compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def generate_items(size: int, generate_item: Callable[[random.Random], Any]) -> list[Any]:
    """Returns items whose JSON totals about `size` bytes."""
    rng, items = random.Random(size), []
    while size > 0:
        items.append(generate_item(rng))
        size -= len(encode_compact(items[-1]).encode()) + 1
    return items


def generate_node(rng: random.Random, depth: int) -> Json:
    children = [generate_node(rng, depth - 1) for _ in range(rng.randint(1, 2) if depth else 0)]
    fields = {"id": rng.getrandbits(40), "name": generate_words(rng, 1, 4), "score": round(rng.random(), 4)}
    return fields | {"open": rng.random() < 0.5, "tags": rng.sample(NOUNS, 2), "children": children}


def build_text_block(text: str) -> Json:
    return {"type": "text", "text": text}


NODES = {"type": "array", "items": {"$ref": "#/$defs/node"}}
NODE_FIELDS = {
    "id": {"type": "integer"},
    "name": {"type": "string"},
    "score": {"type": "number", "minimum": 0},
    "open": {"type": "boolean"},
    "tags": {"type": "array", "items": {"enum": NOUNS}},
    "children": NODES,
}
TREE_SCHEMA = {
    "type": "object",
    "properties": {"nodes": NODES},
    "$defs": {"node": {"type": "object", "properties": NODE_FIELDS, "required": ["id", "name"]}},
}
SHAPES = ("text", "blocks", "tree")


@cache
def generate_long_text(size: int) -> str:
    return "".join(generate_items(size, lambda rng: generate_text(rng, 10)))


@cache
def generate_result(shape: str, size: int) -> str:
    """Returns a tool result: one long text, many small blocks, or deep structured content."""
    if shape == "text":
        return encode_compact({"content": [build_text_block(generate_long_text(size))]})
    if shape == "blocks":
        return encode_compact({"content": generate_items(size, lambda rng: build_text_block(generate_text(rng, 2)))})
    nodes = generate_items(size, lambda rng: generate_node(rng, rng.randint(0, 8 if size > 100_000 else 2)))
    return encode_compact({"content": [build_text_block("The nodes.")], "structuredContent": {"nodes": nodes}})


def build_result_tool(shape: str) -> Json:
    return build_simple_tool(shape) | ({"outputSchema": TREE_SCHEMA} if shape == "tree" else {})


def encode_pages(key: str, items: Sequence[Json]) -> str:
    lines = []
    for page, start in enumerate(range(0, len(items), PAGE_SIZE)):
        cursor = {"nextCursor": str(page + 1)} if start + PAGE_SIZE < len(items) else {}
        lines.append(encode_compact({key: items[start : start + PAGE_SIZE], **cursor}))
    return "\n".join(lines)


def generate_resources_and_prompts(count: int, seed: int, text: str) -> dict[str, str]:
    """Returns the files for completion, and for `count` resources and prompts that each contain `text`."""
    rng = random.Random(seed)
    named = [{"name": f"item{number}", "description": generate_words(rng, 5, 20)} for number in range(count)]
    resources = [item | {"uri": f"data://{seed}/{item['name']}", "mimeType": "text/plain"} for item in named]
    templates = [item | {"uriTemplate": f"data://{seed}/{item['name']}/{{id}}"} for item in named[: count // 10 + 1]]
    return {
        "resources.list": encode_pages("resources", resources),
        "resources.templates.list": encode_pages("resourceTemplates", templates),
        "resources.read": encode_compact({"contents": [{"uri": resources[-1]["uri"], "text": text}]}),
        "prompts.list": encode_pages("prompts", [item | {"arguments": [{"name": "topic"}]} for item in named]),
        "prompts.get": encode_compact({"messages": [{"role": "user", "content": build_text_block(text)}]}),
        "completion.complete": encode_compact({"completion": {"values": NOUNS}}),
    }


def write_server(directory: Path, descriptors: Sequence[Json], files: Mapping[str, str] = {}) -> list[str]:
    """Writes a server's directory, and returns the command that serves it."""
    directory.mkdir(parents=True, exist_ok=True)
    call = encode_compact({"content": [build_text_block("{}")], "structuredContent": {}})
    for name, text in {"tools.list": encode_pages("tools", descriptors), "tools.call": call, **files}.items():
        (directory / name).write_text(text, encoding="utf-8")
    return [sys.executable, "-SI", str(Path(__file__).with_name("data_server.py")), str(directory)]
