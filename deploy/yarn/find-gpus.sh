#!/bin/sh
# Spark's GPU discovery script: prints the addresses of the GPUs that this container can see.
set -eu
indexes=$(nvidia-smi --query-gpu=index --format=csv,noheader)
addresses=$(for index in $indexes; do echo "\"$index\""; done | paste -s -d , -)
echo "{\"name\": \"gpu\", \"addresses\": [$addresses]}"
