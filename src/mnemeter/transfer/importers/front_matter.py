"""The properties at the top of a note, between lines of `---`."""

import re

import yaml

from mnemeter.model import limits

Property = tuple[str, str | list[str]]

_METADATA_CHARACTERS = 4000
_BLOCK = re.compile(r"\n*+---\n((?:.*+\n){0,1000}?)(?:---|\.\.\.)$", re.MULTILINE)
_NAME = r"(?![-#*>\s])[^:\n]{1,100}+:(?=\s)"
_STARTS_AS_PROPERTIES = re.compile(rf"(?:#.*+\n|\n)*+{_NAME}|\s*+\Z")
_ONLY_PROPERTIES = re.compile(rf"(?:(?:[\w-]++:(?=\s)|(?<=\n)(?:{_NAME}|[ \t#-])).*+\n|\n)*+")
_NEXT_PROPERTY = re.compile(rf"^(?={_NAME})", re.MULTILINE)


def split_front_matter(text: str) -> tuple[list[Property], str]:
    """The properties, and the text with blank lines in their place. Some tools write two blocks."""
    text = "\n".join(line.rstrip() for line in text.split("\n"))
    properties, end = list[Property](), 0
    for is_one in (_STARTS_AS_PROPERTIES.match, _ONLY_PROPERTIES.fullmatch):
        if not (block := _BLOCK.match(text, end)) or not is_one(block[1]):
            break
        properties += _as_yaml(block[1]) or _one_by_one(block[1])
        end = block.end()
    return properties, "\n" * text.count("\n", 0, end) + text[end:]


def _one_by_one(block: str) -> list[Property]:
    """`title: Re: tea` is not YAML, but its meaning is plain and it must not cost the other properties."""
    properties = list[Property]()
    for piece in _NEXT_PROPERTY.split(block)[1:]:
        name, _, value = piece.partition(":")
        properties += _as_yaml(piece) or [(name.strip(), " ".join(value.split()))]
    return properties


def _as_yaml(block: str) -> list[Property]:
    """Values stay text, so `no` is not false, and what is nested is as it was written."""

    def written(node: yaml.Node) -> str:
        source = block[node.start_mark.index : node.end_mark.index]
        return str(node.value if isinstance(node, yaml.ScalarNode) else source).strip()

    def value(node: yaml.Node) -> str | list[str]:
        is_list = isinstance(node, yaml.SequenceNode) and not written(node).startswith("[[")  # a link
        return [written(each) for each in node.value] if is_list else written(node)

    try:
        root = yaml.compose(block, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return []
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    return [(written(name), value(node)) for name, node in pairs]


def as_metadata(properties: list[Property]) -> dict[str, str]:
    """Every note of the file gets a copy, so it takes no more than fits a few lines."""
    metadata, size = {}, 0
    for name, value in properties:
        text = value if isinstance(value, str) else f"[{', '.join(value)}]"
        if size + len(name + text) <= _METADATA_CHARACTERS and len(name.encode()) <= limits.NAME_BYTES:
            metadata[name], size = text, size + len(name + text)
    return metadata
