FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build

# The Job in deploy/ needs a shell, tar and base64 to hand its results back.
FROM busybox:1.37
COPY --from=build /src/bin/replay /usr/local/bin/replay
USER 65532:65532
WORKDIR /tmp
ENTRYPOINT ["replay"]
