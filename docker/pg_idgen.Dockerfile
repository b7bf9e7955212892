# The program pg_idgen, which finds its database through libpq's PG* variables. From the top of the source:
#   docker build --pull -f docker/pg_idgen.Dockerfile -t pg_idgen .

FROM debian:trixie-slim AS base
COPY docker/install-packages /usr/local/sbin/
RUN install-packages ca-certificates libjansson4 libmicrohttpd12 libpq5 libsodium23 tini

FROM base AS build
RUN install-packages gcc libc6-dev libjansson-dev libmicrohttpd-dev libpq-dev libsodium-dev make pkgconf
WORKDIR /idgen
COPY . .
RUN docker/build install-cli staged

FROM base
COPY --from=build /idgen/staged/ /
COPY docker/entrypoint /usr/local/bin/
# The user nobody. Kubernetes can only tell from a number that it is not root.
USER 65534:65534
EXPOSE 8080
# Process 1 gets only the signals that it handles, so without tini nothing could interrupt a migration.
ENTRYPOINT ["/usr/bin/tini", "-s", "--", "entrypoint"]
CMD ["serve"]
