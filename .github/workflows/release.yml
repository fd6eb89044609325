name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  lint:
    uses: ./.github/workflows/lint.yml

  # What is released is the very build that passed the tests.
  build:
    uses: ./.github/workflows/test.yml

  publish:
    needs: [lint, build]
    # A platform that failed uploaded nothing. The others are released, and the notes name it.
    if: ${{ !cancelled() && needs.lint.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      attestations: write
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: dist-*
          path: builds
      # A lone artifact is put straight into builds/.
      - run: python3 build/publish.py "$GITHUB_REF_NAME" dist builds builds/* > notes.md
      - uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: dist/SHA256SUMS
      - name: Publish
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes --notes-file notes.md
