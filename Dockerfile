# An image for CI jobs: isoform, a shell, git and certificate authorities.
#
#   docker build --tag isoform .
FROM rust:1.95-bookworm AS build
RUN rustup target add wasm32-wasip2
WORKDIR /src
COPY . .
RUN cargo build --locked --release

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/target/release/isoform /usr/local/bin/
COPY LICENSE /usr/share/doc/isoform/
# No entrypoint and no user: CI runners start a shell in the image, on a checkout that root can write.
CMD ["isoform", "--help"]
