# The official PostgreSQL image, with the extension. From the top of the source:
#   docker build --pull -f docker/postgres.Dockerfile --build-arg PG_MAJOR=18 -t postgres-idgen .

ARG PG_MAJOR=18

# That image has libpq, the apt repository that its server came from, and a PG_MAJOR of its own.
FROM postgres:${PG_MAJOR}-trixie AS base
COPY docker/install-packages /usr/local/sbin/
RUN install-packages libsodium23

FROM base AS build
RUN install-packages gcc libc6-dev libpq-dev libsodium-dev make "postgresql-server-dev-$PG_MAJOR"
WORKDIR /idgen
COPY . .
RUN docker/build install staged

FROM base
COPY --from=build /idgen/staged/ /
