# infer-server, with the ports and variables of TensorFlow Serving's image. One image suits every CPU
# of its architecture. See docs/serving.md.
FROM debian:12-slim AS build
COPY . /libinfer
WORKDIR /libinfer
RUN scripts/build programs -DBUILD_TESTING=OFF && cpack --config build/CPackConfig.cmake -B /package

FROM debian:12-slim
COPY --from=build /package/*.deb /tmp/
RUN apt-get update && apt-get install -y /tmp/*.deb && rm -rf /tmp/*.deb /var/lib/apt/lists/*
ENV MODEL_BASE_PATH=/models MODEL_NAME=model
EXPOSE 8500 8501
# The arguments of `docker run` come last, and so hold.
ENTRYPOINT ["sh", "-c", "exec infer-server --port=8500 --rest_api_port=8501 --model_name=\"$MODEL_NAME\" --model_base_path=\"$MODEL_BASE_PATH/$MODEL_NAME\" \"$@\"", "sh"]
