"""Valid requests of each kind, and their models, for tests/fuzz/request_fuzzer.cc."""

import gzip
import json
import shutil

import models
import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from harness import config_text
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    inference_pb2,
    model_management_pb2,
    prediction_log_pb2,
)
from tf_client import request_for
from tritonclient.grpc import service_pb2
from tritonclient.utils import np_to_triton_dtype, serialize_byte_tensor

ARRAYS = {f"in_{np.dtype(each).name}": models.extremes(each) for each in models.ECHOED}
LISTS = {name: array.tolist() for name, array in ARRAYS.items()} | {"in_object": [["a", "é"]]}
RAW = [
    serialize_byte_tensor(a).item() if a.dtype == object else a.tobytes() for a in ARRAYS.values()
]
PORTS = [
    {"name": name, "datatype": np_to_triton_dtype(array.dtype), "shape": array.shape}
    for name, array in ARRAYS.items()
]


def rest_requests():
    rows = [{"a": [1, 2.5], "text": "a"}, {"a": [3, 4], "text": {"b64": "YQ=="}}]
    examples = {"examples": [{"x": 0.5, "word": "a"}, {"x": [1.0]}], "context": {"n": 2}}
    typed = [port | {"data": LISTS[port["name"]]} for port in PORTS]
    bodies = {
        "/v1/models/echo:predict": {"inputs": LISTS},
        "/v1/models/lookup/versions/1:predict": {"instances": [0, 2]},
        "/v1/models/signatures:predict": {"instances": rows},
        "/v1/models/signatures:classify": examples | {"signature_name": "classify"},
        "/v1/models/signatures:regress": examples | {"signature_name": "regress"},
        "/v2/models/echo/infer": {"id": "a", "inputs": typed, "outputs": [{"name": "out_bool"}]},
        "/v2/repository/index": {"ready": True},
    }
    yield from ((f"POST {path}", json.dumps(body).encode()) for path, body in bodies.items())
    yield "POST /v1/models/lookup:predict  gzip", gzip.compress(b'{"inputs": [1]}', mtime=0)
    sized = [
        p | {"parameters": {"binary_data_size": len(r)}} for p, r in zip(PORTS, RAW, strict=True)
    ]
    head = json.dumps({"inputs": sized, "parameters": {"binary_data_output": True}}).encode()
    yield f"POST /v2/models/echo/infer {len(head)}", head + b"".join(RAW)
    for path in ["v1/models/echo/labels/a", "v1/models/echo/metadata", "v2/models/ech%6f/config"]:
        yield f"GET /{path}", b""


def grpc_messages(config):
    spec = {"name": "signatures", "signature_name": "regress"}
    example = {"features": {"feature": {"x": {"float_list": {"value": [1]}}}}}
    given = {"example_list_with_context": {"examples": [example], "context": example}}
    task = {"model_spec": spec, "method_name": "tensorflow/serving/regress"}
    typed = {"name": "id", "datatype": "INT64", "shape": [1], "contents": {"int64_contents": [1]}}
    reload = model_management_pb2.ReloadConfigRequest()
    text_format.Parse(config, reload.config)
    prediction, kserve = "tensorflow.serving.PredictionService", "inference.GRPCInferenceService"
    classify = spec | {"signature_name": "classify"}
    return [
        (f"{prediction}/Predict", request_for("echo", **ARRAYS)),
        (f"{prediction}/Predict", request_for("signatures", a=[[1.0, 2.0]], text=[b"a"])),
        (
            f"{prediction}/Classify",
            classification_pb2.ClassificationRequest(model_spec=classify, input=given),
        ),
        (
            f"{prediction}/Regress",
            classification_pb2.ClassificationRequest(model_spec=spec, input=given),
        ),
        (
            f"{prediction}/MultiInference",
            inference_pb2.MultiInferenceRequest(tasks=[task], input=given),
        ),
        (
            f"{prediction}/GetModelMetadata",
            get_model_metadata_pb2.GetModelMetadataRequest(
                model_spec=spec, metadata_field=["signature_def"]
            ),
        ),
        ("tensorflow.serving.ModelService/HandleReloadConfigRequest", reload),
        (
            f"{kserve}/ModelInfer",
            service_pb2.ModelInferRequest(model_name="echo", inputs=PORTS, raw_input_contents=RAW),
        ),
        (
            f"{kserve}/ModelInfer",
            service_pb2.ModelInferRequest(model_name="lookup", inputs=[typed]),
        ),
        (f"{kserve}/ModelMetadata", service_pb2.ModelMetadataRequest(name="echo", version="1")),
    ]


def requests_for(folder):
    """Writes the models there, and gives each request's first line and body."""
    root = folder.absolute() / "models"
    shutil.rmtree(root, ignore_errors=True)
    makers = [models.echo, models.lookup, models.signatures]
    config = config_text({make.__name__: make(root / make.__name__ / "1") for make in makers})
    (folder / "models.config").write_text(config)
    log = prediction_log_pb2.PredictionLog(
        predict_log={"request": request_for("", id=np.int64([1]))}
    )
    with tf.io.TFRecordWriter(str(root / "records")) as file:
        file.write(log.SerializeToString())
    yield "WARM-UP lookup", (root / "records").read_bytes()
    yield from rest_requests()
    for method, message in grpc_messages(config):
        yield f"GRPC /{method}", message.SerializeToString(deterministic=True)
