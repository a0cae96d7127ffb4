import subprocess
import sys

import numpy as np
import pytest

import libinfer

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

WORDS, WIDTH = 512, 256


def llama(weights, bits=None, level=0):
    """One layer, as onnxruntime-genai writes it, with its embedding tied to its last product."""
    helper, nodes, constants = onnx.helper, [], {}

    def op(kind, *inputs, outputs=None, **attributes):
        names = [x if isinstance(x, str) else f"c{id(x)}" for x in inputs]
        constants.update({n: x for n, x in zip(names, inputs, strict=True) if n is not x})
        outputs = outputs or [f"v{len(nodes)}"]
        domain = "com.microsoft" if kind in ("MatMulNBits", "GroupQueryAttention") else ""
        nodes.append(helper.make_node(kind, names, outputs, domain=domain, **attributes))
        return outputs[0]

    def times(x, matrix):
        if bits is None:
            return op("MatMul", x, np.ascontiguousarray(matrix.T))
        blocks = matrix.reshape(len(matrix), -1, 32)
        scales = np.abs(blocks).max(axis=2) / np.float32(2 ** (bits - 1) - 1)
        codes = (np.rint(blocks / scales[..., None]) + 2 ** (bits - 1)).astype(np.uint8)
        codes = codes[..., ::2] | codes[..., 1::2] << 4 if bits == 4 else codes
        sizes = {"N": len(matrix), "K": WIDTH, "bits": bits, "block_size": 32}
        return op("MatMulNBits", x, codes, scales, accuracy_level=level, **sizes)

    one = np.array([1])
    angles = np.outer(np.arange(400), 100.0 ** -(np.arange(16) / 16)).astype(np.float32)
    x = op("Gather", weights[0], "input_ids")
    attended = op(
        "GroupQueryAttention",
        *(times(x, weights[1]), "", "", "past_key_values.0.key", "past_key_values.0.value"),
        op("Cast", op("Sub", op("ReduceSum", "attention_mask", one, keepdims=0), one), to=6),
        op("Cast", op("Gather", op("Shape", "attention_mask"), np.array(1)), to=6),
        *(np.cos(angles), np.sin(angles)),
        outputs=["attended", "present.0.key", "present.0.value"],
        num_heads=8,
        kv_num_heads=4,
        do_rotary=1,
    )
    x = op("Add", x, attended)
    gated = op("Mul", times(x, weights[2, :WIDTH]), times(x, weights[2, WIDTH:]))
    op("Identity", times(op("Add", x, gated), weights[0]), outputs=["logits"])
    port = helper.make_tensor_value_info
    parts = ["0.key", "0.value"]
    graph = helper.make_graph(
        nodes,
        "llama",
        [port("input_ids", 7, ["b", "n"]), port("attention_mask", 7, ["b", "all"])]
        + [port(f"past_key_values.{part}", 1, ["b", 4, "past", "size"]) for part in parts],
        [port(name, 1, None) for name in ["logits", *(f"present.{part}" for part in parts)]],
        [onnx.numpy_helper.from_array(values, name) for name, values in constants.items()],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


@pytest.fixture
def weights():
    return np.random.default_rng(0).standard_normal((3, WORDS, WIDTH), np.float32) / 8


IDS = np.random.default_rng(1).integers(0, WORDS, 300)


def expected_logits(content):
    empty = np.zeros((1, 4, 0, 32), np.float32)
    inputs = {"input_ids": IDS[None], "attention_mask": np.ones_like(IDS[None])}
    inputs |= {"past_key_values.0.key": empty, "past_key_values.0.value": empty}
    return onnxruntime.InferenceSession(content).run(["logits"], inputs)[0][0, 199:]


def logits_of(content, **options):
    decoder = libinfer.Decoder(libinfer.Model.from_bytes(content), **options)
    return np.array([decoder.append(IDS[:200]), *map(decoder.append, IDS[200:])])


@pytest.mark.parametrize("trained_in", ["float32", "float16", "bfloat16"])
def test_weights_are_held_once_and_as_narrow_as_they_were_trained(weights, trained_in):
    if trained_in == "bfloat16":
        weights = (weights.view(np.uint32) & 0xFFFF0000).view(np.float32)
    elif trained_in == "float16":
        weights = weights.astype(np.float16).astype(np.float32)
    content = llama(weights)
    share = libinfer.Model.from_bytes(content).weight_bytes / weights.nbytes
    assert share == pytest.approx(1 if trained_in == "float32" else 0.5, abs=0.05)
    np.testing.assert_allclose(logits_of(content), expected_logits(content), atol=3e-5)


@pytest.mark.parametrize("bits", [4, 8])
def test_activations_are_rounded_only_where_that_is_allowed(weights, bits):
    plain, allowing = llama(weights, bits), llama(weights, bits, level=4)
    exact = expected_logits(plain)
    np.testing.assert_allclose(logits_of(plain), exact, atol=3e-5)
    np.testing.assert_allclose(logits_of(allowing, reorder_arithmetic=False), exact, atol=3e-5)
    rounded = logits_of(allowing, threads=1)
    np.testing.assert_array_equal(logits_of(plain, precision="i8", threads=2), rounded)
    ours, theirs = (np.std(logits - exact) for logits in (rounded, expected_logits(allowing)))
    assert ours < 1.05 * theirs


def test_it_rewinds_and_refuses(weights, digits):
    decoder = libinfer.Decoder(libinfer.Model.from_bytes(llama(weights)), max_tokens=8)
    first = decoder.append(np.array([[1, 2, 3]], np.int32))
    decoder.append([4, 5])
    decoder.rewind(2)
    np.testing.assert_allclose(decoder.append(3), first, atol=1e-5)
    for tokens in [], [WORDS], [0.5], [[1], [2]]:
        with pytest.raises(libinfer.InvalidArgumentError):
            decoder.append(tokens)
    with pytest.raises(libinfer.ResourceExhaustedError):
        decoder.append(range(6))
    with pytest.raises(libinfer.NotFoundError):
        decoder.feed({"states": [0.0]})
    assert (len(decoder), decoder.vocabulary_size, decoder.inputs) == (3, WORDS, ())
    with pytest.raises(libinfer.InvalidArgumentError, match="no decoder"):
        libinfer.Decoder(digits)


def test_the_chat_example_streams_text(weights, root, tmp_path):
    tokenizers = pytest.importorskip("tokenizers")
    words = tokenizers.models.WordLevel({f"w{i}": i for i in range(WORDS)}, "w0")
    tokenizer = tokenizers.Tokenizer(words)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "tokenizer_config.json").write_text('{"eos_token": "w0"}')
    (tmp_path / "chat_template.jinja").write_text(
        "{% for m in messages %}{{m.content}} {% endfor %}"
    )
    (tmp_path / "m.onnx").write_bytes(llama(weights))
    command = [sys.executable, root / "examples/chat.py", tmp_path, "--file=m.onnx", "--count=3"]
    said = subprocess.check_output([*command, "--top-p=1e-9"], input="w5 w6\nw7\n", text=True)

    decoder, expected = libinfer.Decoder(libinfer.Model.load(tmp_path / "m.onnx")), []
    for question in [5, 6], [7]:
        logits = decoder.append(question)
        for _ in range(3):
            expected.append(f"w{logits.argmax()}")
            logits = decoder.append(logits.argmax())
    assert said.split() == expected


@pytest.fixture
def whisper():
    hub = pytest.importorskip("huggingface_hub")
    try:
        return hub.snapshot_download(
            "Xenova/whisper-tiny",
            allow_patterns=["*.json", "onnx/*l_quantized.onnx", "onnx/*merged_quantized.onnx"],
        )
    except OSError as error:
        pytest.skip(f"the hub does not give Whisper: {error}")


def test_whispers_merged_decoder_hears_speech(whisper, root, tmp_path):
    speech = tmp_path / "speech.wav"
    subprocess.run(
        ["flite", "-voice", "slt", "-t", "Please call the office.", "-o", speech], check=True
    )
    command = [sys.executable, root / "examples/transcribe.py", speech, "--variant=_quantized"]
    assert (
        "call the office"
        in subprocess.check_output([*command, "--model", whisper], text=True).lower()
    )
