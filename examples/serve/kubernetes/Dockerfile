# From the root of the checkout: docker build -f examples/serve/kubernetes/Dockerfile .
FROM debian:12 AS build
RUN apt-get update && apt-get install -y --no-install-recommends g++ cmake ninja-build \
  libabsl-dev libxxhash-dev nlohmann-json3-dev libyaml-dev python3-dev python3-venv
COPY . /source
RUN python3 -m venv /opt/nearpick && /opt/nearpick/bin/pip install "/source[serve]"

FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends \
  python3 libabsl20220623 libyaml-0-2 && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/nearpick /opt/nearpick
USER 65532
ENTRYPOINT ["/opt/nearpick/bin/nearpick"]
