import base64
import gzip
import json
import math
import subprocess

import models
import numpy as np
import pytest
from harness import error_of


def test_curl_gets_the_tutorials_answer(server):
    body, url = '{"instances": [1.0, 2.0, 5.0]}', server.url + "/v1/models/half:predict"
    reply = subprocess.check_output(["curl", "--noproxy", "*", "-s", "-d", body, "-X", "POST", url])
    assert reply == b'{"predictions":[2.5,3.0,4.5]}'


def test_a_lone_input_may_be_named_or_not(server):
    for rows in ([[1, 2], [3, 4]], [{"x": [1, 2]}, {"x": [3, 4]}]):
        assert server.predict("scale", instances=rows).json() == {"predictions": [[2, 4], [6, 8]]}
    for columns in ([[1, 2]], {"x": [[1, 2]]}, {"x": [[1, 2]], "unused": 1}):
        assert server.predict("scale", inputs=columns).json() == {"outputs": [[2, 4]]}


def test_rows_and_columns_of_several_ports(server):
    raw = {"b64": base64.b64encode(b"\xff\0").decode()}
    rows = [{"a": [1, 2], "text": "é"}, {"text": raw, "a": [3, 4]}]
    assert server.predict("signatures", instances=rows).json()["predictions"] == [
        {"twice": [2, 4], "text": "é", "text_bytes": {"b64": "w6k="}},
        {"twice": [6, 8], "text": raw, "text_bytes": raw},
    ]
    outputs = server.predict("signatures", inputs={"a": [[1, 2]], "text": ["a"]}).json()["outputs"]
    assert outputs == {"twice": [[2, 4]], "text": ["a"], "text_bytes": [{"b64": "YQ=="}]}


def test_every_type_comes_back_whole(server):
    values = {np.dtype(each).name: models.extremes(each).tolist() for each in models.ECHOED}
    values["object"] = [[text.decode() for text in values["object"][0]]]
    reply = server.predict("echo", inputs={f"in_{name}": value for name, value in values.items()})
    for name, value in values.items():
        assert np.array(reply.json()["outputs"][f"out_{name}"], name).tolist() == value


def test_floats_round_trip_with_bare_tokens(server):
    normal = np.random.default_rng(1).integers(0x00800000, 0x7E000000, (500, 2), np.uint32)
    values = normal.view(np.float32)
    values[0] = math.inf, -math.inf
    values[1] = math.nan, -0.0
    reply = server.post("/v1/models/scale:predict", data=json.dumps({"inputs": values.tolist()}))
    assert reply.text.startswith('{"outputs":[[Infinity,-Infinity],[NaN,-0.0],')
    np.testing.assert_array_equal(np.float32(reply.json()["outputs"]), 2 * values)


@pytest.mark.parametrize(
    ("model", "body", "words"),
    [
        ("scale", "", "malformed at byte 0"),
        ("scale", '{"instances": [[1, 2]]} x', "malformed"),
        ("scale", "[]", "expected an object"),
        ("scale", "{}", "either 'instances' or 'inputs'"),
        ("scale", '{"instances": [[1, 2]], "inputs": [[1, 2]]}', "either"),
        ("scale", '{"instances": []}', "at least one"),
        ("scale", '{"instances": [[1, 2], [3]]}', "expected a list of 2"),
        ("scale", '{"instances": [[1, 2, 3]]}', "[1,3]"),
        ("scale", '{"instances": [[1, "2"]]}', '"2" is no value of f32'),
        ("scale", '{"instances": [[1, null]]}', "null"),
        ("scale", '{"instances": [{"x": [1, 2]}, {"z": [1, 2]}]}', "instance 1"),
        ("scale", '{"instances": [{"z": [1, 2]}]}', "'z'"),
        ("scale", '{"inputs": {}}', "lacks the input 'x'"),
        ("scale", '{"inputs": [[1, 2]], "signature_name": "no"}', "no signature 'no'"),
        ("scale", '{"inputs": ' + "[" * 100_000, "deeper than 64"),
        ("lookup", '{"instances": [1.0]}', "1.0 is no value of i64"),
        ("lookup", '{"instances": [9223372036854775808]}', "no value of i64"),
        ("lookup", '{"instances": [7]}', "7"),
        ("signatures", '{"instances": [1]}', "must name them"),
        ("signatures", '{"inputs": {"a": [[1, 2]], "text": [{"b64": "!"}]}}', "not base64"),
        ("signatures", '{"signature_name": "sum", "instances": [1]}', "first dimension"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_request_is_told_its_fault(server, model, body, words):
    assert words in error_of(server.post(f"/v1/models/{model}:predict", data=body), 400)


def test_routes_that_lead_nowhere(server):
    for path in ["nobody", "scale/versions/2", "..%2Fscale", "%2e%2e"]:
        error_of(server.predict(path, inputs=[[1, 2]]), 404)
    for path in ["scale/labels/no", "scale/versions/x", "scale/versions/", "scale/more", ""]:
        error_of(server.predict(path, inputs=[[1, 2]]), 400)
    for path in ["/", "/v1/models/scale:predict", "/v1/models/scale/metadata/x", "/v3"]:
        assert "no route" in error_of(server.get(path), 400)


def test_bodies_as_clients_really_send_them(server):
    body, path = b'{"inputs": [[1, 2]]}', "/V1/Models/scale/versions/001:predict?x=1"
    replies = [
        server.post(path, data=b"\xef\xbb\xbf" + body + b"\r\n"),
        server.post(path, data=iter([body[:5], body[5:]])),
        server.post(path, data=gzip.compress(body), headers={"Content-Encoding": "gzip"}),
    ]
    assert [reply.json() for reply in replies] == 3 * [{"outputs": [[2, 4]]}]
    cut = server.post(path, data=gzip.compress(body)[:-9], headers={"Content-Encoding": "gzip"})
    assert "damaged" in error_of(cut, 400)


def test_classify_and_regress_merge_the_context(server):
    def ask(method, **body):
        return server.post(f"/v1/models/signatures:{method}", {"signature_name": method, **body})

    examples = [{"x": 0.25}, {"x": [1.0], "word": {"b64": "YQ=="}, "n": True}]
    context = {"word": "all", "n": 3}
    assert ask("classify", examples=examples, context=context).json()["results"] == [
        [["all", 0.25], ["other", 0.75]],
        [["a", 1], ["other", 0]],
    ]
    assert ask("regress", examples=examples, context=context).json() == {"results": [0.75, 1]}
    assert "another kind" in error_of(ask("regress", examples=[{"x": [1.5, 1]}]), 400)
    assert "'x'" in error_of(ask("regress", examples=[{"x": 1}]), 400)
    assert "no examples" in error_of(ask("regress", examples=[]), 400)
    assert "takes no examples" in error_of(
        ask("regress", examples=examples, signature_name="sum"), 400
    )
    assert "no regression" in error_of(
        ask("regress", examples=examples, signature_name="classify"), 400
    )


def test_status_metadata_and_the_list(server, zoo):
    status = {
        "version": "123",
        "state": "AVAILABLE",
        "status": {"error_code": "OK", "error_message": ""},
    }
    assert server.get("/v1/models/half").json() == {"model_version_status": [status]}
    assert '"state": "AVAILABLE"' in server.get("/v1/models/half/versions/123").text
    assert [model["name"] for model in server.get("/v1/models").json()["models"]] == sorted(zoo)
    metadata = server.get("/v1/models/scale/metadata").json()
    assert metadata["model_spec"] == {"name": "scale", "signature_name": "", "version": "1"}
    x = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]["inputs"]["x"]
    assert x["dtype"] == "DT_FLOAT"
    assert [dim["size"] for dim in x["tensor_shape"]["dim"]] == ["-1", "2"]


def test_signatures_share_their_variables(serve, zoo):
    server = serve(zoo)
    asks = [("add", 2), ("read", 0), ("add", 3), ("read", 10)]
    totals = [
        server.predict("signatures", signature_name=n, inputs=a).json()["outputs"] for n, a in asks
    ]
    assert totals == [2, 2, 5, 15]


def test_cors_is_off_unless_asked_for(server, serve, zoo):
    header = "Access-Control-Allow-Origin"
    assert header not in server.get("/v1/models/scale").headers
    opened = serve(model_base_path=zoo["scale"], rest_api_enable_cors_support=True)
    preflight = opened.http.options(opened.url + "/v1/models/default:predict")
    assert (preflight.status_code, preflight.headers[header]) == (200, "*")
