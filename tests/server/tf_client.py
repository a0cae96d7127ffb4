"""Short ways to use the tensorflow-serving-api package."""

import tensorflow as tf
from google.protobuf import text_format
from harness import config_text
from tensorflow_serving.apis import model_management_pb2, predict_pb2
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub


def request_for(model, signature="", **inputs):
    request = predict_pb2.PredictRequest(model_spec={"name": model, "signature_name": signature})
    for name, value in inputs.items():
        request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
    return request


def predict(channel, request, **options):
    response = PredictionServiceStub(channel).Predict(request, **options)
    return {name: tf.make_ndarray(tensor).tolist() for name, tensor in response.outputs.items()}


def reload(server, models):
    request = model_management_pb2.ReloadConfigRequest()
    text_format.Parse(config_text(models), request.config)
    return ModelServiceStub(server.channel).HandleReloadConfigRequest(request).status.error_code
