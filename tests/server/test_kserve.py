import models
import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from harness import HOST, error_of
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

ROW = np.float32([[1, 2]])


class Triton:
    def __init__(self, server, kind):
        self.over_grpc = kind == "grpc"
        self.module = tritonclient.grpc if self.over_grpc else tritonclient.http
        address = server.grpc_address if self.over_grpc else f"{HOST}:{server.rest_port}"
        self.client = self.module.InferenceServerClient(address)
        self.form = {} if self.over_grpc else {"binary_data": kind == "binary"}

    def tell(self, method, *arguments):
        return getattr(self.client, method)(
            *arguments, **({"as_json": True} if self.over_grpc else {})
        )

    def infer(self, model, values, wanted=None, **options):
        inputs = []
        for name, value in values.items():
            inputs.append(
                self.module.InferInput(name, value.shape, np_to_triton_dtype(value.dtype))
            )
            inputs[-1].set_data_from_numpy(value, **self.form)
        outputs = wanted and [
            self.module.InferRequestedOutput(name, **self.form) for name in wanted
        ]
        return self.client.infer(model, inputs, outputs=outputs, **options)


@pytest.fixture(params=["grpc", "binary", "json"])
def triton(server, request):
    made = Triton(server, request.param)
    yield made
    made.client.close()


def test_every_type_comes_back_whole(triton):
    values = {np.dtype(each).name: models.extremes(each) for each in models.ECHOED}
    inputs = {f"in_{name}": value for name, value in values.items()}
    result = triton.infer("echo", inputs, [f"out_{name}" for name in values])
    for name, value in values.items():
        got = result.as_numpy(f"out_{name}")
        if name == "object":
            got = np.array([[t.encode() if isinstance(t, str) else t for t in got[0]]], object)
        np.testing.assert_array_equal(got, value, strict=True)


def test_versions_ids_signatures_and_chosen_outputs(triton):
    result = triton.infer("scale", {"x": ROW}, model_version="1", request_id='a"b')
    assert result.as_numpy("y").tolist() == [[2, 4]]
    response = result.get_response(**({"as_json": True} if triton.over_grpc else {}))
    assert (response["model_name"], response["model_version"], response["id"]) == (
        "scale",
        "1",
        'a"b',
    )
    assert (
        triton.infer("signatures", {"a": ROW[0]}, parameters={"signature_name": "sum"}).as_numpy(
            "sum"
        )
        == 3
    )
    result = triton.infer("signatures", {"a": ROW, "text": np.array([b"a"], object)}, ["twice"])
    assert result.as_numpy("text") is None
    assert triton.infer("scale", {"x": ROW[:0]}).as_numpy("y").shape == (0, 2)


@pytest.mark.parametrize(
    ("values", "options", "words"),
    [
        ({"x": np.float64(ROW)}, {}, "expected FP32, not 'FP64'"),
        ({"x": ROW.T}, {}, r"\[2,1\]"),
        ({"z": ROW}, {}, "'z'"),
        ({"x": ROW}, {"model_version": "9"}, "no available version 9"),
        ({"x": ROW}, {"sequence_id": 4}, "'sequence_id' is not supported"),
    ],
)
def test_a_bad_request_is_told_its_fault(triton, values, options, words):
    with pytest.raises(InferenceServerException, match=words):
        triton.infer("scale", values, **options)


def test_health_metadata_and_the_list(triton, zoo):
    client = triton.client
    assert (
        client.is_server_live()
        and client.is_server_ready()
        and client.is_model_ready("half", "123")
    )
    assert not client.is_model_ready("half", "1") and not client.is_model_ready("nobody")
    assert triton.tell("get_server_metadata")["name"] == "infer-server"
    metadata = triton.tell("get_model_metadata", "scale")
    shape = ["-1", "2"] if triton.over_grpc else [-1, 2]
    assert metadata["versions"] == ["1"]
    assert metadata["inputs"] == [{"name": "x", "datatype": "FP32", "shape": shape}]
    config = triton.tell("get_model_config", "scale")
    assert config.get("config", config)["output"] == [
        {"name": "y", "data_type": "TYPE_FP32", "dims": shape}
    ]
    index = triton.tell("get_model_repository_index")
    listed = index["models"] if triton.over_grpc else index
    assert {model["name"]: model["state"] for model in listed} == dict.fromkeys(zoo, "READY")


def test_json_data_may_be_flat_or_nested(server):
    def infer(data):
        tensor = {"name": "x", "datatype": "FP32", "shape": [2, 2], "data": data}
        return server.post("/v2/models/scale/infer", {"inputs": [tensor]})

    for data in ([1, 2, 3, 4], [[1, 2], [3, 4]]):
        assert infer(data).json()["outputs"] == [
            {"name": "y", "datatype": "FP32", "shape": [2, 2], "data": [2, 4, 6, 8]}
        ]
    assert "expected a list of 4" in error_of(infer([1, 2, 3]), 400)


def test_typed_contents_over_grpc(server):
    tensor = {
        "name": "id",
        "datatype": "INT64",
        "shape": [2],
        "contents": {"int64_contents": [2, 1]},
    }
    request = tritonclient.grpc.service_pb2.ModelInferRequest(model_name="lookup", inputs=[tensor])
    response = tritonclient.grpc.service_pb2_grpc.GRPCInferenceServiceStub(
        server.channel
    ).ModelInfer(request)
    assert np.frombuffer(response.raw_output_contents[0], np.float32).tolist() == [2, 1]
