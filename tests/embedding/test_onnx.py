import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from mnemeter.embedding import DEFAULT_EMBEDDER, load_encoder, onnx_model
from mnemeter.embedding.model_files import locate
from mnemeter.model.errors import EmbedderError

TEXT = "The shop runs on Postgres."


@pytest.fixture
def model_folder(tmp_path_factory):
    """Makes a folder that holds the default model and the given settings files."""
    files = locate(DEFAULT_EMBEDDER)

    def make(settings):
        folder = tmp_path_factory.mktemp("model")
        shutil.copy(files.graph, folder / "model.onnx")
        shutil.copy(files.folder / "tokenizer.json", folder)
        (folder / "1_Pooling").mkdir()
        for name, content in settings.items():
            (folder / name).write_text(json.dumps(content), "utf-8-sig")
        return folder

    return make


def in_new_process(server, spec, then="", **settings):
    code = f"import sys, mnemeter.embedding as e; e.load_encoder({spec!r}).encode_query('a'); {then}"
    environment = {**os.environ, "HF_ENDPOINT": server.url, "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", **settings}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


def test_meaning_counts_for_more_than_spelling():
    encoder = load_encoder(None)
    query = encoder.encode_query("which car did she buy?").vector
    near, far = encoder.encode_passages(["Ana purchased a Toyota.", "Which card did she bury?"])
    assert query @ near.vector > query @ far.vector
    assert np.linalg.norm(query) == pytest.approx(1, abs=1e-5)


def test_batching_keeps_order_and_ignores_padding():
    encoder = load_encoder(None)
    texts = [f"{animal} " * count for count in (30, 1, 9, 4, 17) for animal in ("cat", "ship", "tax", "red")]
    for text, batched in zip(texts, encoder.encode_passages(texts), strict=True):
        alone = encoder.encode_query(text)
        assert batched.vector @ alone.vector > 0.95
        assert batched.token_signs.shape == alone.token_signs.shape == (len(text.split()), 48)


def test_batches_are_bounded_by_texts_and_by_tokens():
    batches = list(onnx_model.length_sorted_batches([500] * 3 + [5] * 20))
    assert batches == [list(range(3, 19)), list(range(19, 23)), [0, 1], [2]]


def test_query_tokens_are_words_with_their_places():
    text = "🙂 Café, \ud800 on-call? [MASK]"
    query = load_encoder(None).encode_query(text)
    assert [text[start:end] for start, end in query.token_spans] == ["Café", "on", "call", "MASK"]
    assert np.array_equal(np.unpackbits(query.token_signs, axis=1), query.token_vectors > 0)
    np.testing.assert_allclose(np.linalg.norm(query.token_vectors, axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize(("text", "pieces"), [("", 0), ("?! …", 0), ("tea " * 300, 300), ("tea " * 900, 510)])
def test_text_is_cut_only_at_the_models_maximum(text, pieces):
    encoder = load_encoder(None)
    assert encoder.encode_passages([text])[0].token_signs.shape == (pieces, 48)
    assert encoder.encode_query(text).token_spans.shape == (pieces, 2)


def test_a_cached_model_needs_neither_the_hub_nor_its_client(server):
    locate(DEFAULT_EMBEDDER)
    result = in_new_process(server, None, "print('huggingface_hub' in sys.modules)")
    assert (result.stdout, result.stderr, server.requests) == ("False\n", "", [])


def cache_entry(hub, repo, graph):
    """The default model's files as recent hub clients keep them: links to a store that all models share."""
    files, entry = locate(DEFAULT_EMBEDDER), hub / f"models--{repo.replace('/', '--')}"
    for name, source in {"tokenizer.json": files.folder / "tokenizer.json", graph: files.graph}.items():
        link, blob = entry / "snapshots" / files.folder.name / name, hub / "blobs" / source.name
        for path in (link, blob):
            path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, blob)
        link.symlink_to(os.path.relpath(blob, link.parent))
    (entry / "refs").mkdir()
    (entry / "refs/main").write_text(files.folder.name)


def test_a_cached_model_without_settings_files_works_offline(server, tmp_path):
    cache_entry(tmp_path, "owner/model", "model.onnx")
    places = {"HF_HUB_CACHE": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    result = in_new_process(server, "owner/model", HF_HUB_OFFLINE="1", **places)
    assert (result.returncode, result.stderr, server.requests) == (0, "", [])
    # Online, the hub is asked whether the model has them, once.
    assert in_new_process(server, "owner/model", HF_HUB_OFFLINE="0", **places).returncode == 0
    assert any(sent["path"].endswith("1_Pooling/config.json") for sent in server.requests)
    server.requests.clear()
    result = in_new_process(server, "owner/model", HF_HUB_OFFLINE="0", **places)
    assert (result.returncode, result.stderr, server.requests) == (0, "", [])


def test_the_manuals_recipe_carries_the_model_to_another_machine(server, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/embedders.md").read_text("utf-8")
    commands = re.findall(r"^.*\btar -.*$", manual, re.MULTILINE)
    cache_entry(tmp_path / "online/.cache/huggingface/hub", DEFAULT_EMBEDDER, "onnx/model_quantized.onnx")
    for command, home in zip(commands, ("online", "offline"), strict=True):
        environment = {**os.environ, "HOME": str(tmp_path / home)}
        subprocess.run(command, shell=True, cwd=tmp_path, env=environment, check=True)
    shutil.rmtree(tmp_path / "online")
    places = {"HF_HUB_CACHE": f"{tmp_path}/offline/.cache/huggingface/hub", "XDG_CACHE_HOME": str(tmp_path)}
    result = in_new_process(server, None, **places)
    assert (result.returncode, result.stderr, server.requests) == (0, "", [])
    shutil.rmtree(tmp_path / "offline")
    assert "Could not download" in in_new_process(server, None, **places).stderr


@pytest.mark.parametrize("offline", ["0", "1"])
def test_a_model_that_cannot_be_had_names_the_way_out(server, tmp_path, offline):
    result = in_new_process(server, None, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE=offline)
    assert result.stdout == ""
    message = result.stderr.splitlines()[-1]
    assert all(part in message for part in ("EmbedderError", "a folder", "`hashing`", "`none`"))


def test_a_folder_gives_vectors_and_loads_once_for_all_threads(model_folder, monkeypatch):
    expected = load_encoder(None).encode_query(TEXT).vector
    folder, loads, open_session = model_folder({}), [], onnx_model._open_session
    monkeypatch.setattr(onnx_model, "_open_session", lambda graph: loads.append(graph) or open_session(graph))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: load_encoder(str(folder)).encode_query(TEXT), range(4)))
    assert len(loads) == 1
    assert load_encoder(folder).kind == "pieces"
    assert all(len(result.token_signs) and np.allclose(result.vector, expected) for result in results)


def test_declared_prefixes_and_length_are_honoured(model_folder):
    settings = {
        "config_sentence_transformers.json": {"prompts": {"query": "query: ", "passage": "passage: "}},
        "sentence_bert_config.json": {"max_seq_length": 6},
    }
    encoder, plain = load_encoder(model_folder(settings)), load_encoder(None)
    assert np.allclose(encoder.encode_query(TEXT).vector, plain.encode_query("query: The shop").vector)
    assert np.allclose(
        encoder.encode_passages([TEXT])[0].vector, plain.encode_query("passage: The shop").vector
    )


@pytest.mark.parametrize(
    ("flag", "pool"),
    [("cls_token", lambda r: r[0]), ("lasttoken", lambda r: r[-1]), ("max_tokens", lambda r: r.max(axis=0))],
)
def test_declared_pooling_is_honoured(model_folder, flag, pool):
    pooling = {"pooling_mode_mean_tokens": False, f"pooling_mode_{flag}": True}
    folder = model_folder({"1_Pooling/config.json": pooling})
    ids = np.array([onnx_model._open_tokenizer(folder / "tokenizer.json").encode(TEXT).ids])
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    expected = pool(onnx_model._open_session(folder / "model.onnx").run(None, feed)[0][0])
    assert np.allclose(load_encoder(folder).encode_query(TEXT).vector, expected / np.linalg.norm(expected))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model.onnx": "damaged"}, "Could not load"),
        ({"config.json": 3}, "not a JSON object"),
        ({"1_Pooling/config.json": {"pooling_mode_weightedmean_tokens": True}}, "pools by"),
    ],
)
def test_an_unusable_folder_says_why(model_folder, settings, message):
    with pytest.raises(EmbedderError, match=message):
        load_encoder(model_folder(settings)).encode_query(TEXT)


def test_an_empty_folder_says_what_it_needs(tmp_path):
    with pytest.raises(EmbedderError, match=r"needs tokenizer\.json"):
        load_encoder(tmp_path).encode_query(TEXT)
