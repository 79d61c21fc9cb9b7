# shellcheck shell=bash
# Measures rails and idle queue pairs, inside the guest. Part of scripts/benchmark.
