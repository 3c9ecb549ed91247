#!/usr/bin/env bash
# Submit a job to YARN:  deploy/yarn/submit.sh NAME [its arguments]
#   ZAMLER_ARCHIVE      the archive from pack.sh, best on HDFS, where the nodes cache it
#   ZAMLER_MODE         cluster (the default) or client
#   ZAMLER_PYTHON       in client mode, the driver's Python: env/bin/python from pack.sh
#   ZAMLER_GPUS=1       ask for GPUs, with conf/yarn-gpu.properties
#   ZAMLER_PROPERTIES   a file of your own Spark properties, which override those in conf/
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
job=${1:?usage: submit.sh NAME [its arguments]}
shift
mode=${ZAMLER_MODE:-cluster}

python=./env/bin/python
driver_python=$python
if [[ $mode == client ]]; then
    driver_python=${ZAMLER_PYTHON:?client mode needs the Python of the driver}
fi
options=(--deploy-mode "$mode" --archives "${ZAMLER_ARCHIVE:?name the archive that pack.sh made}#env")
options+=(--conf "spark.pyspark.python=$python" --conf "spark.pyspark.driver.python=$driver_python")

sources=("$checkout/conf/yarn.properties")
if [[ ${ZAMLER_GPUS:-0} == 1 ]]; then
    sources+=("$checkout/conf/yarn-gpu.properties")
    options+=(--files "$checkout/deploy/yarn/find-gpus.sh")
fi
if [[ -n ${ZAMLER_PROPERTIES:-} ]]; then
    sources+=("$ZAMLER_PROPERTIES")
fi
# --properties-file would take the place of the site's spark-defaults.conf, so each goes as a --conf.
properties=$(awk 'NF && $1 !~ /^#/ { sub(/\r$/, ""); sub(/^[ \t]+/, ""); sub(/[ \t]*[ \t=][ \t]*/, "="); print }' "${sources[@]}")
# Apache's builds of Spark lack the S3 connector, whose version must be that of their Hadoop client.
if [[ $* =~ s3a?:// && $properties != *hadoop-aws* ]]; then
    spark_home=${SPARK_HOME:-$(find_spark_home.py 2>/dev/null || dirname "$(dirname "$(readlink -f "$(command -v spark-submit)")")")}
    client_jar=$(compgen -G "$spark_home/jars/hadoop-client-api-*.jar" || true)
    if [[ -n $client_jar ]] && ! compgen -G "$spark_home/jars/hadoop-aws-*.jar" >/dev/null; then
        packages=$(sed -n 's/^spark\.jars\.packages=//p' <<<"$properties" | tail -n 1)
        hadoop_version=$(basename "${client_jar##*/hadoop-client-api-}" .jar)
        properties+=$'\n'"spark.jars.packages=${packages:+$packages,}org.apache.hadoop:hadoop-aws:$hadoop_version"
    fi
fi
while IFS= read -r property; do
    if [[ -n $property ]]; then options+=(--conf "$property"); fi
done <<<"$properties"

exec spark-submit --name "zamler $job" "${options[@]}" "$checkout/jobs/$job.py" "$@"
