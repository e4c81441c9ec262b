#!/usr/bin/env bash
# bin/pig of the runtime that mrmc fetches. It heeds the same variables as Apache Pig's own script.
set -euo pipefail
home=$(cd "$(dirname "$(realpath "$0")")/.." && pwd)
classpath=${PIG_CONF_DIR:+$PIG_CONF_DIR:}${HADOOP_CONF_DIR:+$HADOOP_CONF_DIR:}${PIG_CLASSPATH:+$PIG_CLASSPATH:}$home/lib/*
# Short runs take half the time with the quick compiler alone and without Jython's site module. PIG_OPTS overrides both.
quick=(-XX:TieredStopAtLevel=1 -Dpython.import.site=false)
# shellcheck disable=SC2086  # PIG_OPTS is a list of words
exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" "${quick[@]}" ${PIG_HEAPSIZE:+-Xmx${PIG_HEAPSIZE}m} ${PIG_OPTS:-} \
    -classpath "$classpath" org.apache.pig.Main "$@"
