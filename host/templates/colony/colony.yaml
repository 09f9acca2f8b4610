# yaml-language-server: $schema=schemas/colony.json
slug: "@SLUG@"

defaults:
  params:
    # An unattended run should always end. A bee can set its own limit.
    timeout: 1h
    # Keeps each agent to its workspace and its own provider, and hides its key from it.
    @SANDBOX@

# What a new worktree needs before an agent can work in it.
@SETUP@

# Names for model ids, so that a profile can move every bee to another model at once.
# model_aliases:
#   high: vendor/model
