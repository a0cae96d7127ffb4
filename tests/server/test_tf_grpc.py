import json
import shutil

import grpc
import models
import numpy as np
import pytest
import tensorflow as tf
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from harness import SHARED, failure_of
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    get_model_status_pb2,
    inference_pb2,
    regression_pb2,
)
from tf_client import ModelServiceStub, PredictionServiceStub, predict, request_for

ROW = np.float32([[1, 2]])


def example(**features):
    kinds = {float: "float_list", int: "int64_list", bytes: "bytes_list"}
    return {
        "features": {"feature": {k: {kinds[type(v)]: {"value": [v]}} for k, v in features.items()}}
    }


def test_the_reply_has_typed_values_and_names_the_version(server):
    response = PredictionServiceStub(server.channel).Predict(request_for("half", x=[1.0, 2.0]))
    assert response.outputs["y"].float_val == [2.5, 3]
    spec = response.model_spec
    assert (spec.name, spec.version.value, spec.signature_name) == ("half", 123, "serving_default")


@pytest.mark.parametrize("as_content", [False, True])
def test_every_type_comes_back_whole(serve, zoo, as_content):
    server = serve(zoo, enable_serialization_as_tensor_content=as_content)
    values = {np.dtype(each).name: models.extremes(each) for each in models.ECHOED}
    request = request_for("echo", **{f"in_{name}": value for name, value in values.items()})
    response = PredictionServiceStub(server.channel).Predict(request)
    assert bool(response.outputs["out_int8"].tensor_content) == as_content
    for name, value in values.items():
        np.testing.assert_array_equal(
            tf.make_ndarray(response.outputs[f"out_{name}"]), value, strict=True
        )
        request.inputs[f"in_{name}"].CopyFrom(response.outputs[f"out_{name}"])
    assert PredictionServiceStub(server.channel).Predict(request).outputs == response.outputs


def test_one_value_fills_the_shape(server):
    request = request_for("scale")
    request.inputs["x"].CopyFrom(tf.make_tensor_proto(3.0, shape=[2, 2]))
    assert predict(server.channel, request) == {"y": [[6, 6], [6, 6]]}


def test_the_output_filter(server):
    request = request_for("signatures", a=ROW, text=[b"\xff"])
    request.output_filter.append("text")
    assert predict(server.channel, request) == {"text": [b"\xff"]}
    request.output_filter.append("no")
    assert failure_of(predict, server.channel, request)[0] == "INVALID_ARGUMENT"


@pytest.mark.parametrize("packing", [grpc.Compression.Gzip, grpc.Compression.Deflate])
def test_a_packed_message_past_grpcs_usual_limit(server, packing):
    for rows in (1, 600_000):
        request = request_for("scale", x=np.ones((rows, 2), np.float32))
        assert predict(server.channel, request, compression=packing)["y"] == rows * [[2, 2]]


def test_error_codes(server):
    def code_of(*arguments, **inputs):
        return failure_of(predict, server.channel, request_for(*arguments, **inputs))[0]

    assert code_of("nobody", x=ROW) == "NOT_FOUND"
    assert code_of("scale", "no", x=ROW) == "FAILED_PRECONDITION"
    invalid = [code_of(""), code_of("scale"), code_of("scale", x=ROW, z=ROW)]
    invalid += [code_of("scale", x=np.float64(ROW)), code_of("scale", x=ROW.T)]
    assert set(invalid) == {"INVALID_ARGUMENT"}
    for dims, code in [
        ([-1, 2], "INVALID_ARGUMENT"),
        ([2**40, 2], "RESOURCE_EXHAUSTED"),
        ([2, 2], "INVALID_ARGUMENT"),
    ]:
        request = request_for("scale", x=ROW)
        request.inputs["x"].tensor_shape.dim[0].size = dims[0]
        assert failure_of(predict, server.channel, request)[0] == code
    raw = server.channel.unary_unary
    assert (
        failure_of(raw("/tensorflow.serving.PredictionService/Predict"), b"\xff")[0]
        == "INVALID_ARGUMENT"
    )
    assert failure_of(raw("/tensorflow.serving.PredictionService/No"), b"")[0] == "UNIMPLEMENTED"


def test_classify_regress_and_both_at_once(server):
    stub = PredictionServiceStub(server.channel)
    examples = [example(x=0.25), example(x=1.0, word=b"own", n=5)]
    given = {"example_list_with_context": {"examples": examples, "context": example(n=2)}}
    specs = {
        name: {"name": "signatures", "signature_name": name} for name in ("classify", "regress")
    }
    classes = stub.Classify(
        classification_pb2.ClassificationRequest(model_spec=specs["classify"], input=given)
    )
    assert [
        [(c.label, c.score) for c in row.classes] for row in classes.result.classifications
    ] == [
        [("none", 0.25), ("other", 0.75)],
        [("own", 1), ("other", 0)],
    ]
    values = stub.Regress(
        regression_pb2.RegressionRequest(model_spec=specs["regress"], input=given)
    )
    assert [each.value for each in values.result.regressions] == [0.5, 5]
    tasks = [
        {"model_spec": spec, "method_name": f"tensorflow/serving/{name}"}
        for name, spec in specs.items()
    ]
    both = stub.MultiInference(
        inference_pb2.MultiInferenceRequest(tasks=tasks, input=given)
    ).results
    assert (both[0].classification_result, both[1].regression_result) == (
        classes.result,
        values.result,
    )
    assert both[1].model_spec == values.model_spec
    for wrong in ([], 2 * tasks, [tasks[0], {"model_spec": {"name": "half"}}]):
        request = inference_pb2.MultiInferenceRequest(tasks=wrong, input=given)
        assert failure_of(stub.MultiInference, request)[0] == "INVALID_ARGUMENT"


def test_the_method_name_is_checked_on_request(serve, zoo):
    server = serve(zoo, enable_signature_method_name_check=True)
    body = {"signature_name": "regress", "examples": [{"x": 1.0}]}
    assert "method_name" in server.post("/v1/models/signatures:regress", body).json()["error"]
    body["signature_name"] = "regress_x_to_y"
    assert server.post("/v1/models/half:regress", body).json() == {"results": [2.5]}


def test_metadata_is_the_files_own(server, zoo):
    request = get_model_metadata_pb2.GetModelMetadataRequest(model_spec={"name": "half"})
    stub = PredictionServiceStub(server.channel)
    assert failure_of(stub.GetModelMetadata, request)[0] == "INVALID_ARGUMENT"
    request.metadata_field.append("signature_def")
    told = get_model_metadata_pb2.SignatureDefMap()
    assert stub.GetModelMetadata(request).metadata["signature_def"].Unpack(told)
    saved = tf.__internal__.saved_model.parse_saved_model(str(zoo["half"] / "00000123"))
    assert dict(told.signature_def) == dict(saved.meta_graphs[0].signature_def)


def test_status_and_health(server):
    request = get_model_status_pb2.GetModelStatusRequest(model_spec={"name": "half"})
    (status,) = ModelServiceStub(server.channel).GetModelStatus(request).model_version_status
    assert (status.version, status.state, status.status.error_code) == (123, status.AVAILABLE, 0)
    check = HealthStub(server.channel).Check
    for name in ("", "tensorflow.serving.PredictionService", "half"):
        assert check(HealthCheckRequest(service=name)).status == HealthCheckResponse.SERVING
    assert failure_of(check, HealthCheckRequest(service="nobody"))[0] == "NOT_FOUND"


def test_a_unix_socket(serve, zoo, tmp_path):
    serve(zoo, port=0, grpc_socket_path=tmp_path / "s")
    with grpc.insecure_channel(f"unix:{tmp_path}/s") as channel:
        assert predict(channel, request_for("scale", x=ROW)) == {"y": [[2, 4]]}


@pytest.mark.parametrize(
    "name",
    [
        "models/onnx-mnist",
        "models/keras-mlp-elu",
        "models/h5-mlp-elu",
        "models/tfjs-mlp-elu",
        "models/savedmodel-mlp-elu",
        "wanted/tensorflow/mtcnn",
        "wanted/tensorflow/jpeg-classifier",
    ],
)
def test_a_real_file_of_each_format(serve, tmp_path, name):
    source = SHARED / name
    case = json.loads((source / "case.json").read_text())
    model = source / case["model"]
    ignored = shutil.ignore_patterns("case.json", "*.npy")
    shutil.copytree(model if model.is_dir() else model.parent, tmp_path / "1", ignore=ignored)
    server = serve(model_base_path=tmp_path)
    signature = case.get("flags", ["serving_default"])[-1]
    metadata = server.get("/v1/models/default/metadata").json()["metadata"]["signature_def"]
    told = metadata["signature_def"][signature]

    def tensors(side):
        return {
            p["name"] or next(iter(told[side])): np.load(source / p["file"]) for p in case[side]
        }

    outputs = predict(server.channel, request_for("default", signature, **tensors("inputs")))
    for port, expected in tensors("outputs").items():
        if expected.dtype.kind == "f":
            tolerance = case.get("tolerance", 1e-4)
            np.testing.assert_allclose(outputs[port], expected, tolerance, tolerance)
        else:
            np.testing.assert_array_equal(outputs[port], expected)
