#!/bin/sh
# Pack zamler's Python environment for the executors:  deploy/yarn/pack.sh DIRECTORY [--train]
# Makes DIRECTORY/env and DIRECTORY/zamler-env.tar. Run it on a machine like the nodes: they need this Python at this path.
set -eu
directory=${1:?usage: pack.sh DIRECTORY [--train]}
checkout=$(cd "$(dirname "$0")/../.." && pwd)
case ${2:-} in
    "") extras=hdfs ;;
    --train) extras=hdfs,teach,vectors ;;
    *) echo "pack.sh: unknown option $2" >&2; exit 2 ;;
esac

if [ -e "$directory/env" ] && [ ! -e "$directory/env/.zamler-pack" ] && [ ! -e "$directory/zamler-env.tar" ]; then
    echo "pack.sh: $directory/env exists and was not made by pack.sh; name another DIRECTORY" >&2
    exit 1
fi
mkdir -p "$directory/env"
touch "$directory/env/.zamler-pack"
"${PYTHON:-python3}" -m venv --copies "$directory/env"
"$directory/env/bin/python" -m pip install --quiet "${checkout}[$extras]"
if [ "${2:-}" = --train ]; then
    "$checkout/deploy/horovod/install.sh" "$directory/env/bin/python"
fi
# Not compressed: YARN unpacks it on each node, where time matters more than size.
tar -cf "$directory/zamler-env.tar" -C "$directory/env" .
echo "$directory/zamler-env.tar"
