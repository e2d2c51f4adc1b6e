"""Search models that are laid out unlike the default one, from a mirror that answers with a bare 404."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from app.search.embedder import Embedder
from app.search.model_files import SearchModelError, find
from tests.support.onnx_files import lookup_network
from tests.support.search import model_folder

POOLING = "1_Pooling/config.json"
CLS = json.dumps({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}).encode()
TEXT = "The disk is full."


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path.removeprefix("/team/tiny/resolve/main/"))
        self.send_response(404 if body is None else 200)
        if body is not None:
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", len(body or b""))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body or b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    real = model_folder()
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.asked, origin = [], f"http://127.0.0.1:{server.server_port}"
        server.files = {
            "tokenizer.json": (real / "tokenizer.json").read_bytes(),
            "onnx/model.onnx": (real / "onnx/model_quantized.onnx").read_bytes(),
        }
        template = origin + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", origin)
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_model_with_no_quantized_file_loads_and_is_asked_for_once(mirror, tmp_path):
    assert Embedder(find("team/tiny", tmp_path)).size == 384

    mirror.asked.clear()
    find("team/tiny", tmp_path)
    assert mirror.asked == []


@pytest.mark.parametrize("name", ["model.onnx_data", "model.onnx.data"])
def test_weights_that_lie_beside_the_network_come_with_it(mirror, tmp_path, name):
    mirror.files["onnx/model.onnx"] = lookup_network(name, 30_522, 16)
    with pytest.raises(SearchModelError, match=f"not its weights, onnx/{name}"):
        find("team/tiny", tmp_path)

    mirror.files[f"onnx/{name}"] = np.random.default_rng(0).standard_normal((30_522, 16), np.float32).tobytes()
    files = find("team/tiny", tmp_path)
    before = Embedder(files).key

    (weights := files.network.parent / name).write_bytes(weights.read_bytes()[4:] + bytes(4))
    assert Embedder(files).key != before


@pytest.mark.parametrize("settings", [CLS, b'{"pooling_mode": "cls"}'])
def test_a_model_is_pooled_as_it_says_and_its_older_vectors_are_not_used(mirror, tmp_path, settings):
    files = find("team/tiny", tmp_path)
    by_mean = Embedder(files)
    shutil.rmtree(files.tokenizer.parent / "1_Pooling")  # as the cache was when no one asked for that file
    mirror.files[POOLING] = settings

    by_first_token = Embedder(find("team/tiny", tmp_path))

    assert np.allclose(by_first_token.embed(TEXT), first_tokens_vector(files), atol=1e-5)
    assert by_first_token.key != by_mean.key


def test_the_stored_vectors_of_a_model_that_takes_the_mean_stay_valid(mirror, tmp_path):
    mirror.files[POOLING] = b'{"pooling_mode_mean_tokens": true}'
    stored = hashlib.sha256(
        b"".join(hashlib.sha256(mirror.files[name]).digest() for name in ("tokenizer.json", "onnx/model.onnx"))
    ).hexdigest()[:32]
    assert Embedder(find("team/tiny", tmp_path)).key == Embedder(find(str(model_folder()), tmp_path)).key == stored


@pytest.mark.parametrize("settings", [b"<html>", b"[]", b'{"pooling_mode": "median"}'])
def test_a_pooling_that_cannot_be_followed_is_named(mirror, tmp_path, settings):
    mirror.files[POOLING] = settings
    with pytest.raises(SearchModelError, match=POOLING):
        Embedder(find("team/tiny", tmp_path))


def first_tokens_vector(files):
    import onnxruntime

    ids = np.array([[101, 1996, 9785, 2003, 2440, 1012, 102]])  # TEXT
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    vector = onnxruntime.InferenceSession(files.network).run(None, inputs)[0][0][0]
    return vector / np.linalg.norm(vector)
