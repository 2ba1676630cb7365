# Tests every push and pull request, and publishes the default branch: see docs/hosting.md.
name: Test and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  everything:
    name: Every suite, on Linux
    runs-on: ubuntu-latest
    container:
      image: python:3.11-bookworm # Debian, for its browsers: Ubuntu has no firefox-esr
      options: --init --shm-size=2g
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  quick:
    name: The quick suite
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      OMP_NUM_THREADS: "1"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: {python-version: "3.13", cache: pip}
      - run: python -m pip install -r requirements.txt
      - run: python -m pytest -n auto --dist worksteal

  # Linux builds the site, so Linux's tests decide whether it is published.
  publish:
    name: Publish to Pages
    if: github.event_name != 'pull_request' && github.ref_name == github.event.repository.default_branch
    needs: everything
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write # for the branch from which Colab opens notebooks
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    env:
      BRANCH: published-notebooks
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.11", cache: pip}
      - id: pages
        uses: actions/configure-pages@v5
      - name: Link to Colab if it can read this repository
        if: ${{ !github.event.repository.private }}
        run: echo "DLKIT_NOTEBOOKS_URL=https://github.com/$GITHUB_REPOSITORY/tree/$BRANCH" >> "$GITHUB_ENV"
      - name: Build the site, and print the book
        run: |
          make install
          .venv/bin/playwright install --with-deps chromium
          .venv/bin/dlkit book --pdf --lang zh
        env:
          DLKIT_SITE_URL: ${{ steps.pages.outputs.base_url }}
      - uses: actions/upload-pages-artifact@v4
        with: {path: _build/html}
      - name: Push the notebooks for Colab
        if: ${{ !github.event.repository.private }}
        working-directory: _build/html/notebooks
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cp -r ../zh/notebooks zh
          gh auth setup-git
          git init --quiet --initial-branch "$BRANCH"
          git add .
          git -c user.name="github-actions[bot]" \
              -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
              commit --quiet --message "Publish the notebooks of $GITHUB_SHA"
          git push --force "https://github.com/$GITHUB_REPOSITORY" "$BRANCH"
      - id: deploy
        uses: actions/deploy-pages@v4
