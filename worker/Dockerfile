# One image for every role. Build it from the top of the repository:
#   docker build -f worker/Dockerfile -t seckill .
FROM golang:1.27-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# The commit is read from the refs in the context; git requires an objects directory, even an empty one.
# A source archive or a linked worktree has no refs: pass --build-arg COMMIT=... there.
ARG COMMIT
RUN mkdir -p .git/objects .git/refs \
    && make build COMMIT="${COMMIT:-$(git rev-parse --short HEAD)}"

FROM openresty/openresty:1.31.9.1-bookworm
# curl is for the health checks.
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home seckill
COPY --from=build /src/bin/seckill /usr/local/bin/seckill
USER 10001
WORKDIR /home/seckill
ENV SECKILL_EDGE_DIR=/home/seckill/edge
# The base image's SIGQUIT would end a Go program without draining it.
STOPSIGNAL SIGTERM
ENTRYPOINT ["seckill"]
CMD ["--help"]
