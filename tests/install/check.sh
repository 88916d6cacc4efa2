#!/bin/sh
# Install the working tree as the runbook says, and follow the runbook as a user with no home. Needs root.
set -eu
cd "$(dirname "$0")/../.."
exec .venv/bin/python tests/install/runbook.py
