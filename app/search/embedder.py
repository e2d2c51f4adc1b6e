"""Turns a text into a vector. Every call blocks, and can be made from any thread.

It runs on onnxruntime and tokenizers, because sentence-transformers needs PyTorch.
"""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from app.search.model_files import ModelFiles, SearchModelError
from app.search.pooling import MEAN, Vector, modes_in, pooled
from skills_store.format.document import encodable

TOKENS = 160
_CHARS = 16 * TOKENS
_POOLED = "sentence_embedding"  # the output of a network that pools for itself
_UNRELATED = (
    "The train to the coast leaves at noon.",
    "Bake the bread until it is brown.",
    "Our invoice is overdue.",
    "Restart the server and read its log.",
    "She plays the cello in an orchestra.",
    "Penguins live on fish.",
)


class Embedder:
    def __init__(self, files: ModelFiles) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it reports to its makers; read once, at the import
        import onnxruntime

        self._thread = ThreadPoolExecutor(1, "embedder")  # malloc would keep a working set for each that ran the model
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 4
        self._modes = modes_in(files.pooling)
        try:
            tokenizer = Tokenizer.from_file(files.tokenizer)
            tokenizer.padding, tokenizer.truncation = None, Truncation(TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(files.network, options, ["CPUExecutionProvider"])
            self._inputs = {each.name for each in self._session.get_inputs()}
            outputs = [each.name for each in self._session.get_outputs()]
            self._output = _POOLED if _POOLED in outputs else outputs[0]
            samples = [self.embed(text) for text in _UNRELATED]
            is_plain = (self._output, self._modes) == (outputs[0], MEAN)
            self.key = _fingerprint(files, "" if is_plain else " ".join([self._output, *self._modes]))
        except Exception as error:  # onnxruntime's errors share no base but this
            raise SearchModelError(f"It does not run: {' '.join(str(error).split())[:300].rstrip('.')}.") from error
        self.size = len(samples[0])
        # Some models find any two texts 70% alike.
        self._floor = float(np.mean([one @ other for one, other in combinations(samples, 2)]))
        if not self._floor < 0.99:
            raise SearchModelError("It gives every text the same vector, so it is not a sentence model.")

    def embed(self, text: str) -> Vector:
        return self._thread.submit(self._embed, text).result()

    def _embed(self, text: str) -> Vector:
        """The text's vector. Never in a batch: a quantized model's result would depend on the other texts."""
        ids = np.array([self._tokenizer.encode(encodable(text[:_CHARS])).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run([self._output], {name: inputs[name] for name in inputs.keys() & self._inputs})[0][0]
        vector: Vector = (pooled(output, self._modes) if output.ndim == 2 else output).astype(np.float32)
        return vector / np.float32(np.linalg.norm(vector) or 1)

    def likeness(self, vectors: Vector | NDArray[np.int8], vector: Vector) -> Vector:
        """Each vector's likeness to one: about 0 for unrelated texts and 1 for the same, whatever the model."""
        # Not `@`, whose threads would spin on every core.
        cosines: Vector = np.einsum("...i,i", vectors, vector)
        return (cosines - np.float32(self._floor)) / np.float32(1 - self._floor)


def _fingerprint(files: ModelFiles, pooling: str) -> str:
    """A digest of the files, not their name, so that replicas agree and a model that is replaced is noticed."""
    whole = hashlib.sha256(pooling.encode())
    for path in (files.tokenizer, files.network, *(files.network.parent / name for name in files.weights())):
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:32]
