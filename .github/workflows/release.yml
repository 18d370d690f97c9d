# A tag such as v0.2.0 makes a draft release with programs and wheels, and pushes the container image.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, name: linux-x86_64 }
          - { runner: ubuntu-22.04-arm, name: linux-aarch64 }
          - { runner: macos-14, name: macos-aarch64 }
          - { runner: windows-2022, name: windows-x86_64 }
    runs-on: ${{ matrix.runner }}
    env:
      NAME: plimsoll-${{ github.ref_name }}-${{ matrix.name }}
    steps:
      # The program embeds the examples through a symbolic link.
      - run: git config --global core.symlinks true && git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Build the program
        run: |
          cargo install --locked --path crates/plimsoll --root "$NAME" --no-track --target-dir target
          "$NAME/bin/plimsoll" rightsize examples/synthetic-fleet.csv
          cp LICENSE-* README.md "$NAME"
          mkdir dist && tar -czf "dist/$NAME.tar.gz" "$NAME"
      - name: Build the wheel
        run: |
          pip install maturin
          maturin build --release --strip --out dist
          pip install --no-index --find-links dist plimsoll
          python -c 'import plimsoll; print(plimsoll.rightsize("examples/synthetic-fleet.csv"))'
        env:
          PYTHONUTF8: "1"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  image:
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: read
      packages: write
    env:
      REGISTRY: ${{ vars.CONTAINER_REGISTRY }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: integrations/container/build plimsoll && docker run --rm plimsoll --version
      - name: Push it, if the repository's variables name a registry
        if: env.REGISTRY != ''
        env:
          TOKEN: ${{ secrets.CONTAINER_TOKEN || github.token }}
        run: |
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker tag plimsoll "$image" && docker push "$image"

  release:
    needs: [build, image]
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum plimsoll-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --notes "See CHANGELOG.md." plimsoll-* SHA256SUMS
