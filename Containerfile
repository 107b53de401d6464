# GoReleaser, or `CGO_ENABLED=0 make build`, makes the binary first.
FROM debian:12-slim AS trust
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates

FROM scratch
ARG BINARY=bin/bulkhead
COPY --from=trust /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY ${BINARY} /bulkhead
USER 65532:65532
ENTRYPOINT ["/bulkhead"]
