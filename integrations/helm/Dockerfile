# The chart's image. From the repository's root:
#   docker build --file integrations/helm/Dockerfile --tag REGISTRY/plimsoll:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package plimsoll

FROM debian:bookworm-slim
COPY --from=build /source/target/release/plimsoll /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["plimsoll"]
