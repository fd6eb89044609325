name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  # What is released is the very build that passed the tests.
  build:
    uses: ./.github/workflows/test.yml

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      attestations: write
      contents: write
      id-token: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - name: Check that the tag is the version
        run: test -f "dist/claude_brake-${GITHUB_REF_NAME#v}.tar.gz"
      - name: Write the checksums
        working-directory: dist
        run: |
          sha256sum -- * > "$RUNNER_TEMP/SHA256SUMS"
          mv "$RUNNER_TEMP/SHA256SUMS" .
      - uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: dist/SHA256SUMS
      - name: Publish
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
