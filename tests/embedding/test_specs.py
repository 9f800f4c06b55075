import hashlib
import subprocess
import sys

import numpy as np
import pytest

from mnemeter.embedding import DEFAULT_EMBEDDER, load_encoder
from mnemeter.model.errors import EmbedderError


@pytest.mark.parametrize("spec", [None, "default", "MiniLM", " semantic ", DEFAULT_EMBEDDER])
def test_the_default_has_one_name(spec, monkeypatch):
    monkeypatch.setenv("MNEMETER_EMBEDDER", "none")
    encoder = load_encoder(spec)
    assert (encoder.name, encoder.kind) == (DEFAULT_EMBEDDER, "tokens")


@pytest.mark.parametrize(
    "spec",
    ["default", "hashing", "none", "owner/model", ".", "openai:m", "openai:@cf/m@http://127.0.0.1/v1/"],
)
def test_a_name_leads_back_to_its_encoder_from_anywhere(spec, monkeypatch, tmp_path):
    encoder = load_encoder(spec)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MNEMETER_EMBEDDING_URL", "http://127.0.0.1/other")
    assert load_encoder(encoder.name) is encoder


@pytest.mark.parametrize("spec", ["", "hasing", "./missing", "/missing/model", "a\0b", "x" * 5000])
def test_an_unknown_name_lists_the_choices(spec):
    with pytest.raises(EmbedderError, match="`hashing`, `none`"):
        load_encoder(spec)


def test_naming_an_encoder_imports_nothing_heavy():
    code = (
        "import sys; from mnemeter.embedding import load_encoder\n"
        "for spec in (None, 'a/b', 'hashing', 'none', 'openai:m', len): load_encoder(spec).name\n"
        "print({'numpy', 'onnxruntime', 'tokenizers', 'huggingface_hub', 'httpx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_hashing_counts_words_in_sha256_buckets():
    expected = np.zeros(128)
    for word, weight in ((b"tea", 2), (b"time", 1)):
        expected[hashlib.sha256(word).digest()[3] % 128] = weight / 5**0.5
    words, blank = load_encoder("hashing").encode_passages(["Tea, TEA time", "?\ud800"])
    np.testing.assert_allclose(words.vector, expected, rtol=1e-6)
    assert not blank.vector.any()


def test_none_yields_empty_vectors():
    encoder = load_encoder("none")
    assert encoder.kind == "keywords"
    assert [item.vector.size for item in encoder.encode_passages(["a", "b"])] == [0, 0]


class Ours:
    name = "mine-v2"

    def embed(self, texts):
        return ([3, 4] for _ in texts)


class LangChainStyle:
    def embed_documents(self, texts):
        return [[3, 4]] * len(texts)

    def embed_query(self, text):
        return [0, 2]


class SentenceTransformerStyle:
    def encode(self, texts):
        return np.array([[3, 4]] * len(texts), dtype=np.float16)

    def __call__(self, features):
        raise AssertionError("a torch module's call is not its encoder")


def plain(texts):
    return [(3e30, 4e30) for _ in texts]


@pytest.mark.parametrize(
    ("embedder", "name", "query"),
    [
        (Ours(), "custom:mine-v2", [0.6, 0.8]),
        (LangChainStyle(), "custom:LangChainStyle", [0, 1]),
        (SentenceTransformerStyle(), "custom:SentenceTransformerStyle", [0.6, 0.8]),
        (plain, "custom:plain", [0.6, 0.8]),
    ],
)
def test_a_users_object_in_each_usual_shape(embedder, name, query):
    encoder = load_encoder(embedder)
    assert (encoder.name, encoder.kind) == (name, "vectors")
    np.testing.assert_allclose(
        [item.vector for item in encoder.encode_passages(["a", "b"])], [[0.6, 0.8]] * 2
    )
    np.testing.assert_allclose(encoder.encode_query("a").vector, query)
    with pytest.raises(EmbedderError, match="Pass the object"):
        load_encoder(name)


@pytest.mark.parametrize(
    "reply", [None, "no", {}, [1, 2], [[1]], [[], []], [[1], [1, 2]], [[1], [np.nan]], [[1], [np.inf]]]
)
def test_a_bad_reply_is_refused(reply):
    with pytest.raises(EmbedderError, match="one vector of finite numbers"):
        load_encoder(lambda texts: reply).encode_passages(["a", "b"])


def test_a_change_of_size_is_refused():
    encoder = load_encoder(lambda texts: [[1] * len(texts[0])])
    encoder.encode_query("ab")
    with pytest.raises(EmbedderError, match="size 3 after vectors of size 2"):
        encoder.encode_query("abc")


@pytest.mark.parametrize(
    ("embedder", "message"),
    [(7, "not an embedder"), (Ours, "an instance"), (lambda _: 1 / 0, "ZeroDivision")],
)
def test_what_cannot_embed_says_why(embedder, message):
    with pytest.raises(EmbedderError, match=message):
        load_encoder(embedder).encode_query("a")
