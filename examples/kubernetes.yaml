# Replicas of infer-server behind one address, with the models on a volume that they share.
# Build the image from the Dockerfile, push it to your registry, and name it below.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: infer-server
spec:
  replicas: 3
  selector:
    matchLabels: {app: infer-server}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: infer-server}
    spec:
      # The pause below, and then --drain_timeout_in_ms.
      terminationGracePeriodSeconds: 35
      securityContext: {runAsNonRoot: true, runAsUser: 65534}
      containers:
        - name: infer-server
          image: infer-server:0.1.0
          env:
            - {name: MODEL_NAME, value: model}
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: http, containerPort: 8501}
          # The server follows this limit by itself. Leave memory for two versions during a swap.
          resources:
            limits: {cpu: "2", memory: 2Gi}
          # The ports open when the models have been loaded.
          startupProbe:
            httpGet: {path: /v2/health/live, port: http}
            periodSeconds: 1
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: http}
            periodSeconds: 2
          # New connections keep coming until the Service has dropped this pod.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          # A gRPC client stays with one replica for as long as its connection lasts.
          args: ["--grpc_channel_arguments=grpc.max_connection_age_ms=60000"]
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: models, readOnly: true}
---
apiVersion: v1
kind: Service
metadata:
  name: infer-server
spec:
  selector: {app: infer-server}
  ports:
    - {name: grpc, port: 8500}
    - {name: http, port: 8501}
