# Tests the adapter on every push, and publishes it for a tag such as v0.1.0.
#
# Set these in the repository's settings:
#   the variable PASEKA_GIT_URL      where paseka is installed from
#   the variable ADAPTER_REPOSITORY  such as registry.example/team/@NAME@
#   the secret PASEKA_REGISTRY_TOKEN as HOST=USER:TOKEN
#   the secret SIGNING_KEY           a private key from `ssh-keygen -t ed25519 -N ''`
name: ci
on: [push, pull_request]
permissions:
  contents: read
jobs:
  adapter:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup target add wasm32-unknown-unknown
      - run: cargo install --locked --git "$PASEKA_GIT_URL" paseka
        env:
          PASEKA_GIT_URL: ${{ vars.PASEKA_GIT_URL }}
      - run: paseka adapter test
      - if: startsWith(github.ref, 'refs/tags/v')
        run: |
          (umask 077 && printf '%s\n' "$SIGNING_KEY" > "$RUNNER_TEMP/key")
          paseka adapter publish "$(paseka adapter build)" "$ADAPTER_REPOSITORY:${GITHUB_REF_NAME#v}" --sign "$RUNNER_TEMP/key"
        env:
          ADAPTER_REPOSITORY: ${{ vars.ADAPTER_REPOSITORY }}
          PASEKA_REGISTRY_TOKEN: ${{ secrets.PASEKA_REGISTRY_TOKEN }}
          SIGNING_KEY: ${{ secrets.SIGNING_KEY }}
