import gzip
import os
import signal
import time

import grpc
import numpy as np
import pytest
import tensorflow as tf
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from harness import error_of, eventually, failure_of, post_on_a_socket, raw_post, reply_on
from models import ENDLESS
from tf_client import PredictionServiceStub, predict, request_for

ONE_CPU = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
FOREVER = request_for("count", steps=np.int64(ENDLESS))
BATCHES = ":tensorflow:serving:batching_session:wrapped_run_count"


def begin(server, request, **options):
    return PredictionServiceStub(server.channel).Predict.future(request, **options)


def wait_for_a_run(server):
    eventually(
        lambda: (
            server.metric("infer_server_pending_bytes") > 0
            and not server.metric("infer_server_queued_requests")
        )
    )


def test_deadlines_stop_the_work(serve, zoo):
    server = serve(zoo, wrapper=ONE_CPU, rest_api_timeout_in_ms=200)
    assert server.predict("count", inputs=3).json() == {"outputs": 3}
    error_of(server.predict("count", inputs=ENDLESS), 504)
    assert failure_of(predict, server.channel, FOREVER, timeout=0.2)[0] == "DEADLINE_EXCEEDED"
    assert predict(server.channel, request_for("lookup", id=np.int64([1])), timeout=20) == {
        "y": [1]
    }


def test_a_client_that_leaves_stops_its_work(serve, zoo):
    server = serve(zoo, wrapper=ONE_CPU, rest_api_timeout_in_ms=0)
    running = post_on_a_socket(server, "count", inputs=ENDLESS)
    wait_for_a_run(server)
    waiting = begin(server, FOREVER)
    eventually(lambda: server.metric("infer_server_queued_requests") == 1)
    waiting.cancel()
    eventually(lambda: server.requests_counted(status="CANCELLED") == 1)
    running.close()
    eventually(lambda: server.requests_counted(status="CANCELLED") == 2)
    eventually(lambda: server.metric("infer_server_pending_bytes") == 0)


def test_a_full_queue_refuses_at_once_and_spares_other_models(serve, zoo):
    server = serve(zoo, wrapper=ONE_CPU, max_queued_requests=2)
    running = begin(server, FOREVER)
    wait_for_a_run(server)
    waiting = [post_on_a_socket(server, "count", inputs=steps) for steps in (1, 2)]
    eventually(lambda: server.metric("infer_server_queued_requests") == 2)
    assert "is full" in error_of(server.predict("count", inputs=1), 503)
    assert failure_of(predict, server.channel, FOREVER)[0] == "UNAVAILABLE"
    assert server.predict("lookup", inputs=[2]).json() == {"outputs": [2]}
    running.cancel()
    assert [reply_on(each)[1]["outputs"] for each in waiting] == [1, 2]


def test_one_bad_request_fails_no_other_in_its_batch(serve, zoo):
    file = "max_batch_size { value: 6 } batch_timeout_micros { value: 20000000 }"
    server = serve(zoo, enable_batching=True, batching_parameters_file=file)
    waiting = [
        post_on_a_socket(server, "lookup", instances=ids) for ids in ([0, 1], [9], [2, 2, 0])
    ]
    replies = [reply_on(each) for each in waiting]
    assert [code for code, _ in replies] == [200, 400, 200]
    assert [replies[i][1]["predictions"] for i in (0, 2)] == [[0, 1], [2, 2, 0]]
    assert server.metric(BATCHES) == 1
    assert "max_batch_size is 6" in error_of(server.predict("lookup", instances=7 * [0]), 400)
    assert server.predict("count", inputs=4).json() == {"outputs": 4}


def test_a_batch_runs_when_its_time_is_up(serve, zoo):
    server = serve(
        zoo, enable_batching=True, batching_parameters_file="batch_timeout_micros { value: 50000 }"
    )
    futures = [begin(server, request_for("scale", x=[[float(i), 0.0]])) for i in range(40)]
    assert [each.result().outputs["y"].float_val[0] for each in futures] == list(range(0, 80, 2))
    assert 0 < server.metric(BATCHES) < 40
    assert server.predict("half", instances=[1.0, 2.0]).json() == {"predictions": [2.5, 3]}


def test_limits_on_bodies_and_tensors(serve, zoo):
    server = serve(zoo, max_request_bytes=100_000, max_tensor_bytes=50_000)
    path, large = "/v1/models/scale:predict", b" " * 3_000_000
    assert "--max_request_bytes" in error_of(server.post(path, data=large), 413)
    error_of(server.post(path, data=iter([large])), 413)
    error_of(
        server.post(path, data=gzip.compress(large), headers={"Content-Encoding": "gzip"}), 413
    )
    announced = server.connect()
    announced.sendall(raw_post(path, b"", 2**40))
    assert reply_on(announced)[0] == 413
    assert "--max_tensor_bytes" in error_of(server.predict("lookup", inputs=10_000 * [0]), 429)
    for rows, packing in [(10_000, None), (10**6, None), (10**6, grpc.Compression.Gzip)]:
        request = request_for("scale", x=np.zeros((rows, 2), np.float32))
        assert (
            failure_of(predict, server.channel, request, compression=packing)[0]
            == "RESOURCE_EXHAUSTED"
        )
    assert server.predict("scale", inputs=[[1, 2]]).ok


def test_the_bytes_of_all_requests_are_bounded(serve, zoo):
    server = serve(zoo, max_request_bytes=10_000, max_pending_bytes=10_000)
    with server.connect() as stalled:
        stalled.sendall(raw_post("/v1/models/scale:predict", b" " * 8000, 9000))
        eventually(lambda: server.metric("infer_server_pending_bytes") == 8000)
        assert "--max_pending_bytes" in error_of(server.predict("lookup", inputs=1000 * [0]), 503)
    eventually(lambda: server.predict("lookup", inputs=1000 * [0]).ok)


def test_a_short_message_is_charged_for_the_tensor_that_it_fills(serve, zoo):
    server = serve(zoo, max_request_bytes=10**6, max_pending_bytes=10**6)
    request = request_for("scale", x=[[1.0, 1.0]])
    for _ in range(20):  # So that it is known to be quick.
        predict(server.channel, request)
    request.inputs["x"].CopyFrom(tf.make_tensor_proto(1.0, shape=[10**6, 2]))
    assert failure_of(predict, server.channel, request)[0] == "RESOURCE_EXHAUSTED"


def test_one_slow_request_refuses_no_quick_ones(serve, zoo):
    server = serve(zoo, wrapper=ONE_CPU)
    assert server.predict("count", inputs=3 * 10**7).ok
    futures = [begin(server, request_for("count", steps=np.int64(1)), timeout=1) for _ in range(20)]
    assert [each.exception() for each in futures] == 20 * [None]


def test_connections_past_the_limit_are_refused(serve, zoo):
    server = serve(zoo, max_connections=2)
    held = [server.connect() for _ in range(2)]
    assert reply_on(server.connect()) == (503, {"error": "the server has --max_connections"})
    held.pop().close()
    eventually(lambda: server.get("/v2").ok if time.sleep(0.1) is None else False)
    held.pop().close()
    request = request_for("lookup", id=np.int64([1]))
    channels = [server.new_channel() for _ in range(3)]
    assert [predict(channel, request) for channel in channels[:2]] == 2 * [{"y": [1]}]
    assert failure_of(predict, channels[2], request)[0] == "UNAVAILABLE"
    channels[0].close()
    assert predict(channels[2], request, wait_for_ready=True, timeout=20) == {"y": [1]}


@pytest.mark.parametrize("start", [b"GET /v2 HTTP/1.1\r\nX: ", raw_post("/v2", b"", 1000)])
def test_a_client_that_trickles_is_cut_off(serve, zoo, start):
    server = serve(zoo, client_timeout_in_ms=300)
    with server.connect() as connection, pytest.raises(ConnectionError):
        connection.sendall(start)
        for _ in range(400):
            connection.sendall(b"a")
            time.sleep(0.05)


def test_a_grpc_call_without_its_message_is_cut_off(serve, zoo):
    server = serve(zoo, client_timeout_in_ms=300)

    def nothing():
        eventually(lambda: done)
        yield from ()

    done = False
    call = server.channel.stream_unary("/tensorflow.serving.PredictionService/Predict")
    assert failure_of(call, nothing(), timeout=20)[0] in ("CANCELLED", "INVALID_ARGUMENT")
    done = True


def test_sigterm_lets_requests_finish(serve, zoo):
    file = "batch_timeout_micros { value: 1500000 }"
    server = serve(zoo, enable_batching=True, batching_parameters_file=file)
    health = HealthStub(server.channel).Watch(HealthCheckRequest())
    assert next(health).status == HealthCheckResponse.SERVING
    over_rest = post_on_a_socket(server, "lookup", inputs=[1])
    over_grpc = begin(server, request_for("lookup", id=np.int64([2])))
    eventually(lambda: server.metric("infer_server_queued_requests") == 2)
    server.process.send_signal(signal.SIGTERM)
    assert next(health).status == HealthCheckResponse.NOT_SERVING
    with pytest.raises(ConnectionRefusedError):
        server.connect()
    assert reply_on(over_rest) == (200, {"outputs": [1]})
    assert over_grpc.result().outputs["y"].float_val == [2]
    assert server.process.wait(20) == 0


def test_draining_has_an_end(serve, zoo):
    server = serve(zoo, wrapper=ONE_CPU, drain_timeout_in_ms=200)
    running = begin(server, FOREVER)
    wait_for_a_run(server)
    waiting = post_on_a_socket(server, "count", inputs=ENDLESS)
    eventually(lambda: server.metric("infer_server_queued_requests") == 1)
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(20) == 0
    assert running.exception() is not None
    assert reply_on(waiting)[0] in (499, 503)
