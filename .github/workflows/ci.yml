name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      # The tests want Debian's PostgreSQL 15 and its versions of the linters.
      image: debian:12
      # The tests kill servers, and a dead one that nobody reaps cannot be started again.
      # The test of Debian's packages needs a mount namespace.
      options: --init --cap-add SYS_ADMIN --security-opt apparmor=unconfined
    steps:
      # Without git, the checkout is no clone. .ci/run installs the other packages itself.
      - name: Install git
        run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v6
        with:
          # The upgrade tests build earlier releases from the history.
          fetch-depth: 0
      - uses: actions/setup-node@v6
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
          generate-run-shell: false
      - run: .ci/run
      - if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: test-logs
          path: test-logs
          if-no-files-found: ignore

  # Emulation runs with the memory order of x86, so only this job tests the concurrent code on ARM's.
  arm:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 30
    container:
      image: debian:12
      options: --init
    steps:
      - uses: actions/checkout@v6
      - run: scripts/test unit property sim regress tap http
        env:
          COPT: -Werror
      - if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: test-logs-arm
          path: test-logs
          if-no-files-found: ignore

  # With make, as a user would. The TAP tests need Linux.
  macos:
    runs-on: macos-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - name: Install PostgreSQL
        run: |
          brew install postgresql@18 libsodium pkgconf
          echo "$(brew --prefix postgresql@18)/bin" >>"$GITHUB_PATH"
      - run: make -j3 all cli && make install install-cli && pg_idgen --version
      - run: make -j3 unitcheck propertycheck simcheck
      - name: Run the regression tests
        env:
          PGDATA: ${{ runner.temp }}/data
          PGUSER: postgres
          LC_ALL: C
        run: |
          initdb -U postgres -E UTF8
          pg_ctl start -l "$PGDATA/server.log"
          make installcheck || { cat regression.diffs; exit 1; }
